package dev.countersign.intellij;

import com.intellij.codeInsight.intention.IntentionAction;
import com.intellij.lang.annotation.HighlightSeverity;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.editor.Editor;
import com.intellij.openapi.project.DumbAware;
import com.intellij.openapi.project.Project;
import com.intellij.psi.PsiFile;
import dev.countersign.host.Editor.Problem;
import java.util.List;

/** In the Alt+Enter list on a line with an error. It writes a prompt, which the user then sends. */
public final class FixWithClaude implements IntentionAction, DumbAware {
    @Override
    public String getText() {
        return "Fix with Claude";
    }

    @Override
    public String getFamilyName() {
        return getText();
    }

    @Override
    public boolean startInWriteAction() {
        return false;
    }

    @Override
    public boolean isAvailable(Project project, Editor editor, PsiFile file) {
        return editor != null && Ide.fileOf(editor).isPresent() && !errorsAtCaret(project, editor).isEmpty();
    }

    @Override
    public void invoke(Project project, Editor editor, PsiFile file) {
        List<Problem> errors = errorsAtCaret(project, editor);
        Ide.fileOf(editor).ifPresent(path ->
                Conversations.of(project).show(false, tab -> tab.withPanel(panel -> panel.askToFix(path, errors))));
    }

    /** Without a selection, its start is the caret. */
    private static List<Problem> errorsAtCaret(Project project, Editor editor) {
        Document text = editor.getDocument();
        int line = text.getLineNumber(editor.getSelectionModel().getSelectionStart());
        return Analysis.shown(project, text, HighlightSeverity.ERROR, text.getLineStartOffset(line), text.getLineEndOffset(line));
    }
}
