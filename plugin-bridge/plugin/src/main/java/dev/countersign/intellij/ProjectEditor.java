package dev.countersign.intellij;

import com.intellij.history.ActivityId;
import com.intellij.history.LocalHistory;
import com.intellij.ide.BrowserUtil;
import com.intellij.ide.projectView.ProjectView;
import com.intellij.openapi.application.ReadAction;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.fileEditor.FileEditorManager;
import com.intellij.openapi.fileEditor.OpenFileDescriptor;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VfsUtil;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.openapi.vfs.VirtualFileManager;
import com.intellij.openapi.vfs.newvfs.ManagingFS;
import dev.countersign.host.Diff;
import dev.countersign.host.Editor;
import dev.countersign.host.Location;
import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;

/** The IDE's editors, for one project. */
record ProjectEditor(Project project) implements Editor {
    @Override
    public void open(Location location) {
        Ide.inBackground(() -> {
            VirtualFile file = VirtualFileManager.getInstance().refreshAndFindFileByNioPath(location.path());
            if (file != null) {
                Ide.later(project, () -> show(file, location));
            }
        });
    }

    /** Not {@code OpenFileDescriptor.navigate}, which hands some file types to the system's own handler. */
    private void show(VirtualFile file, Location location) {
        if (file.isDirectory()) {
            ProjectView.getInstance(project).select(null, file, true);
            return;
        }
        var place = new OpenFileDescriptor(project, file, location.line() - 1, Math.max(location.column() - 1, 0));
        var editor = FileEditorManager.getInstance(project).openTextEditor(place, true);
        if (editor == null || location.line() == 0) {
            return;
        }
        Document text = editor.getDocument();
        int last = Math.min(location.endLine(), text.getLineCount());
        if (last >= location.line()) {
            editor.getSelectionModel()
                    .setSelection(text.getLineStartOffset(location.line() - 1), text.getLineEndOffset(last - 1));
        }
    }

    @Override
    public void browse(String url) {
        Ide.later(project, () -> BrowserUtil.browse(url));
    }

    @Override
    public List<Path> unsaved() {
        return Stream.of(FileDocumentManager.getInstance().getUnsavedDocuments())
                .flatMap(document -> fileOf(document).stream()).toList();
    }

    @Override
    public CompletionStage<?> save(List<Path> files) {
        return CompletableFuture.runAsync(() -> saveDocuments(files), task -> Ide.later(project, task));
    }

    private void saveDocuments(List<Path> files) {
        FileDocumentManager documents = FileDocumentManager.getInstance();
        for (Document document : documents.getUnsavedDocuments()) {
            if (fileOf(document).filter(files::contains).isPresent()) {
                documents.saveDocumentAsIs(document);
            }
        }
        List<String> left = unsaved().stream().filter(files::contains).map(Path::toString).toList();
        if (!left.isEmpty()) {
            throw new IllegalStateException("The IDE did not save " + String.join(", ", left) + ".");
        }
    }

    private static Optional<Path> fileOf(Document document) {
        return Ide.path(FileDocumentManager.getInstance().getFile(document));
    }

    @Override
    public CompletionStage<?> written() {
        return CompletableFuture.runAsync(ProjectEditor::awaitDisk, Ide::inBackground);
    }

    /** Recent IDEs finish a save in the background. */
    private static void awaitDisk() {
        // A save is announced from inside its write action, which a read action waits out.
        ReadAction.nonBlocking(() -> true).executeSynchronously();
        try {
            ManagingFS.class.getMethod("flushPendingUpdates").invoke(ManagingFS.getInstance());
        } catch (NoSuchMethodException writesAtOnce) {
            // The text is on disk already.
        } catch (InvocationTargetException | IllegalAccessException failure) {
            throw new IllegalStateException("The IDE did not finish saving: " + failure.getCause(), failure);
        }
    }

    @Override
    public void refresh(List<Path> files) {
        Ide.inBackground(() -> {
            if (files.isEmpty()) {
                VirtualFileManager.getInstance().asyncRefresh(null);
            } else {
                // The IDE's file watcher may not have seen these yet.
                VfsUtil.markDirtyAndRefresh(true, false, false, files.stream().map(Path::toFile).toArray(File[]::new));
            }
        });
    }

    @Override
    public Diff.View showDiff(Diff diff) {
        DiffTab tab = new DiffTab(project, diff);
        Ide.later(project, tab::open);
        return tab;
    }

    @Override
    public CompletionStage<Optional<List<Problem>>> problems(Path file) {
        return CompletableFuture.supplyAsync(() -> Analysis.of(project, file), Ide::inBackground);
    }

    @Override
    public CompletionStage<List<Definition>> definitions(List<String> names) {
        return CompletableFuture.supplyAsync(() -> Symbols.named(project, names), Ide::inBackground);
    }

    /** An event's label, since the IDE hides a system label unless the user asks for those. */
    @Override
    public void label(String text) {
        Ide.inBackground(() -> LocalHistory.getInstance().putEventLabel(project, text, new ActivityId("Countersign", "Turn")));
    }
}
