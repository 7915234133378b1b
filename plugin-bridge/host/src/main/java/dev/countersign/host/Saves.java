package dev.countersign.host;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The editor's saves: those that the core asks for, and the user's own. It belongs to the panel's thread. */
final class Saves {
    /** Less than the core waits, so that the user reads this cause and not a general one. */
    private static final int PATIENCE_SECONDS = 20;

    private final Editor editor;
    private final ProjectFolder folder;
    private final Executor thread;
    private final Consumer<Message> toCore;
    /** Completes when the last report has been sent. */
    private CompletionStage<?> reported = CompletableFuture.completedFuture(null);

    Saves(Editor editor, ProjectFolder folder, Executor thread, Consumer<Message> toCore) {
        this.editor = editor;
        this.folder = folder;
        this.thread = thread;
        this.toCore = toCore;
    }

    /** The core holds a call until it hears back, so it does even when the editor throws. */
    void save(Message request) {
        String path = request.text("path");
        Predicate<Path> wanted = path == null ? folder::contains : file -> ProjectFolder.same(file, folder.forEditor(path));
        Message done = Message.of("save_done").with("id", request.number("id"));
        CompletableFuture.completedFuture(wanted).thenCompose(this::save).whenCompleteAsync((saved, failure) ->
                onceWritten(unwritten -> toCore.accept(done.with("error", cause(failure == null ? unwritten : failure)))),
                thread);
    }

    void userChanged(List<Path> files) {
        List<Path> ours = files.stream().filter(folder::contains).map(folder::forCore).toList();
        if (!ours.isEmpty()) {
            onceWritten(unwritten ->
                    ours.forEach(file -> toCore.accept(Message.of("user_saved").with("path", file.toString()))));
        }
    }

    /** Saving takes the UI thread, so it is asked only if there is something to save. */
    private CompletionStage<Void> save(Predicate<Path> wanted) {
        List<Path> unsaved = editor.unsaved().stream().filter(wanted).toList();
        if (unsaved.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        String late = "the IDE has not saved " + unsaved.get(0).getFileName() + ", perhaps because a dialog is open";
        return limited(editor.save(unsaved)).exceptionallyCompose(failure ->
                CompletableFuture.failedFuture(failure instanceof TimeoutException ? new TimeoutException(late) : failure));
    }

    /** The core reads the disk when it hears of a save, so reports wait for the disk, and keep their order. */
    private void onceWritten(Consumer<Throwable> report) {
        reported = reported.handle((sent, failure) -> editor)
                .thenCompose(ready -> limited(ready.written()))
                .whenCompleteAsync((written, failure) -> report.accept(failure), thread);
    }

    private static CompletableFuture<Void> limited(CompletionStage<?> work) {
        return work.thenRun(() -> {}).toCompletableFuture().orTimeout(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    private static String cause(Throwable failure) {
        return failure == null ? null : Router.describe(failure);
    }
}
