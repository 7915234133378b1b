package dev.countersign.intellij;

import com.intellij.openapi.application.ApplicationManager;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.editor.Editor;
import com.intellij.openapi.editor.SelectionModel;
import com.intellij.openapi.editor.colors.EditorColorsManager;
import com.intellij.openapi.editor.colors.EditorColorsScheme;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.util.EnvironmentUtil;
import dev.countersign.Core;
import dev.countersign.host.Location;
import dev.countersign.host.Theme;
import java.awt.Font;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/** The running IDE: its threads, its look, whom it trusts, and the core that it has loaded. */
final class Ide {
    private static Core core;

    private Ide() {}

    /** Slow the first time. The IDE's map holds the login shell's variables, even after a desktop launch. */
    static synchronized Core core() {
        if (core == null) {
            core = Core.load(EnvironmentUtil.getEnvironmentMap());
        }
        return core;
    }

    /** Runs on the UI thread, unless the project has closed by then. A task from another thread waits out any dialog. */
    static void later(Project project, Runnable task) {
        ApplicationManager.getApplication().invokeLater(() -> {
            if (!project.isDisposed()) {
                task.run();
            }
        });
    }

    static void inBackground(Runnable task) {
        ApplicationManager.getApplication().executeOnPooledThread(task);
    }

    static Theme theme() {
        EditorColorsScheme scheme = EditorColorsManager.getInstance().getGlobalScheme();
        Font editorFont = new Font(scheme.getEditorFontName(), Font.PLAIN, scheme.getEditorFontSize());
        return Theme.current(scheme.getDefaultBackground(), editorFont);
    }

    /** The method has moved since 2025.1, so it is called by name. An IDE that cannot be asked trusts nothing. */
    static boolean trusts(Project project) {
        return ask("com.intellij.ide.trustedProjects.TrustedProjects", "isProjectTrusted", project)
                .or(() -> ask("com.intellij.ide.impl.TrustedProjects", "isTrusted", project))
                .orElse(false);
    }

    private static Optional<Boolean> ask(String type, String method, Project project) {
        try {
            return Optional.of((Boolean) Class.forName(type).getMethod(method, Project.class).invoke(null, project));
        } catch (ReflectiveOperationException absent) {
            return Optional.empty();
        }
    }

    /** The editor's file, with the lines of its selection if it has one. */
    static Optional<Location> inView(Editor editor) {
        Document text = editor.getDocument();
        SelectionModel selection = editor.getSelectionModel();
        return fileOf(editor).map(file -> {
            if (!selection.hasSelection()) {
                return Location.of(file);
            }
            // A selection of whole lines ends at the start of the next one.
            int last = lineAt(text, selection.getSelectionEnd() - 1);
            return new Location(file, lineAt(text, selection.getSelectionStart()), 0, last);
        });
    }

    /** Empty for a console, and for any other text that is no file on disk. */
    static Optional<Path> fileOf(Editor editor) {
        return path(FileDocumentManager.getInstance().getFile(editor.getDocument()));
    }

    /** The selection, or else all the text. */
    static String chosenText(Editor editor) {
        String text = editor.getDocument().getText();
        SelectionModel selection = editor.getSelectionModel();
        return selection.hasSelection() ? text.substring(selection.getSelectionStart(), selection.getSelectionEnd()) : text;
    }

    /** Counts from 1. */
    static int lineAt(Document text, int offset) {
        return text.getLineNumber(Math.max(0, Math.min(offset, text.getTextLength()))) + 1;
    }

    /** Empty for null, and for a file that is not on disk. */
    static Optional<Path> path(VirtualFile file) {
        return file != null && file.isInLocalFileSystem() ? path(file.getPath()) : Optional.empty();
    }

    /** Some of the IDE's virtual files have names that no file system takes. */
    static Optional<Path> path(String virtual) {
        try {
            return Optional.of(Path.of(virtual));
        } catch (InvalidPathException notAFile) {
            return Optional.empty();
        }
    }
}
