package dev.countersign.testide;

import dev.countersign.host.Editor.Definition;
import dev.countersign.host.Editor.Problem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the test editor knows of {@code .rs} files, as they are on disk. */
final class TinyAnalysis {
    private static final Pattern PROBLEM = Pattern.compile("\\b(missing|unused)_\\w+");
    private static final Pattern DEFINITION = Pattern.compile("\\b(?:fn|struct) (\\w+)");

    private TinyAnalysis() {}

    /** A name that starts with {@code missing_} is an error, and one that starts with {@code unused_} a warning. */
    static Optional<List<Problem>> problems(Path file) {
        if (!isSource(file)) {
            return Optional.empty();
        }
        List<Problem> problems = new ArrayList<>();
        search(file, PROBLEM, (line, found) -> {
            boolean isError = found.group(1).equals("missing");
            problems.add(new Problem(line, isError, (isError ? "Cannot find " : "Never used: ") + found.group()));
        });
        return Optional.of(problems);
    }

    static List<Definition> definitions(Path project, List<String> names) {
        List<Definition> definitions = new ArrayList<>();
        try (Stream<Path> files = Files.walk(project)) {
            files.filter(TinyAnalysis::isSource).forEach(file -> search(file, DEFINITION, (line, found) -> {
                if (names.contains(found.group(1))) {
                    definitions.add(new Definition(found.group(1), file, line, null));
                }
            }));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        return definitions;
    }

    private static boolean isSource(Path file) {
        return file.toString().endsWith(".rs") && Files.isRegularFile(file);
    }

    private static void search(Path file, Pattern pattern, BiConsumer<Integer, Matcher> each) {
        try {
            List<String> lines = Files.readAllLines(file);
            for (int index = 0; index < lines.size(); index++) {
                for (Matcher found = pattern.matcher(lines.get(index)); found.find(); ) {
                    each.accept(index + 1, found);
                }
            }
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
