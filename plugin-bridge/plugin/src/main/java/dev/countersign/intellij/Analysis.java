package dev.countersign.intellij;

import com.intellij.codeInsight.daemon.impl.DaemonCodeAnalyzerEx;
import com.intellij.ide.PowerSaveMode;
import com.intellij.lang.annotation.HighlightSeverity;
import com.intellij.openapi.application.ReadAction;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.fileEditor.FileEditor;
import com.intellij.openapi.fileEditor.FileEditorManager;
import com.intellij.openapi.project.DumbService;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VfsUtil;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.openapi.vfs.VirtualFileManager;
import dev.countersign.host.Editor.Problem;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** The errors and warnings that the IDE shows in an editor. It analyses only the files that are on screen. */
final class Analysis {
    /** Just under what the core waits. */
    private static final Duration PATIENCE = Duration.ofMillis(2700);
    private static final Duration PAUSE = Duration.ofMillis(50);

    private Analysis() {}

    /** Blocks, so it must not run on the UI thread. */
    static Optional<List<Problem>> of(Project project, Path path) {
        // No analysis would ever finish, and each edit would wait for it.
        if (PowerSaveMode.isEnabled()) {
            return Optional.empty();
        }
        Instant limit = Instant.now().plus(PATIENCE);
        VirtualFile file = VirtualFileManager.getInstance().findFileByNioPath(path);
        FileEditorManager editors = FileEditorManager.getInstance(project);
        if (file == null || DumbService.isDumb(project) || !List.of(editors.getSelectedFiles()).contains(file)) {
            return Optional.empty();
        }
        // Until the editor has the new text, the analysis of the old one counts as finished.
        VfsUtil.markDirtyAndRefresh(false, false, false, path.toFile());
        // Unlike getSelectedEditor(file), this may be asked outside the UI thread.
        List<FileEditor> showing = List.of(editors.getAllEditors(file));
        while (Instant.now().isBefore(limit)) {
            Optional<List<Problem>> problems = ReadAction.nonBlocking(() -> finished(project, file, showing))
                    .withDocumentsCommitted(project).expireWith(Conversations.of(project)).executeSynchronously();
            if (problems.isPresent()) {
                return problems;
            }
            LockSupport.parkNanos(PAUSE.toNanos());
        }
        return Optional.empty();
    }

    private static Optional<List<Problem>> finished(Project project, VirtualFile file, List<FileEditor> showing) {
        Document text = FileDocumentManager.getInstance().getDocument(file);
        if (text == null || showing.stream().noneMatch(editor -> DaemonCodeAnalyzerEx.isHighlightingCompleted(editor, project))) {
            return Optional.empty();
        }
        return Optional.of(shown(project, text, HighlightSeverity.WARNING, 0, text.getTextLength()));
    }

    /** What is highlighted in this range now. It needs a read action. */
    static List<Problem> shown(Project project, Document text, HighlightSeverity least, int start, int end) {
        List<Problem> problems = new ArrayList<>();
        DaemonCodeAnalyzerEx.processHighlights(text, project, least, start, end, found -> {
            if (found.getDescription() != null) {
                boolean isError = found.getSeverity().compareTo(HighlightSeverity.ERROR) >= 0;
                problems.add(new Problem(Ide.lineAt(text, found.getActualStartOffset()), isError, found.getDescription()));
            }
            return true;
        });
        return problems;
    }
}
