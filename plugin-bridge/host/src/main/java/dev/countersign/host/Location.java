package dev.countersign.host;

import java.nio.file.Path;

/** A place in a file. Numbers count from 1, and 0 stands for none. */
public record Location(Path path, int line, int column, int endLine) {
    public static Location of(Path path) {
        return new Location(path, 0, 0, 0);
    }
}
