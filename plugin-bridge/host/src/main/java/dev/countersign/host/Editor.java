package dev.countersign.host;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/** What the core needs of an editor. Calls come from a panel's own thread, and must not block it. */
public interface Editor {
    /** Shows a file at its position, or a folder in the project view. It never hands a file to another program. */
    void open(Location location);

    /** Shows an {@code http} or {@code https} address in the user's browser. */
    void browse(String url);

    /** The files that have unsaved text. It must not wait for the UI thread, which a dialog may hold. */
    List<Path> unsaved();

    /** Saves these files. The stage fails, saying why, if one is still unsaved. */
    CompletionStage<?> save(List<Path> files);

    /** Completes when all that the editor has saved so far is on disk. It must not wait for the UI thread either. */
    CompletionStage<?> written();

    /** Reloads files that have changed on disk; with none named, whatever may have. */
    void refresh(List<Path> files);

    /** Opens an editable diff without taking focus. */
    Diff.View showDiff(Diff diff);

    /** What is wrong in the file as it is on disk now. Empty if the editor has no finished analysis of that text. */
    CompletionStage<Optional<List<Problem>>> problems(Path file);

    /** The project's own definitions of these names. */
    CompletionStage<List<Definition>> definitions(List<String> names);

    /** Marks this moment in the editor's own history of the project's files. */
    void label(String text);

    /** {@code line} counts from 1. What is no error is a warning. */
    record Problem(int line, boolean isError, String message) {}

    /** {@code container} is the editor's text for the class or module around the definition, or null. */
    record Definition(String name, Path path, int line, String container) {}
}
