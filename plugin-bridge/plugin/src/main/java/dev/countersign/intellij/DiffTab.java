package dev.countersign.intellij;

import com.intellij.diff.DiffContentFactory;
import com.intellij.diff.chains.SimpleDiffRequestChain;
import com.intellij.diff.contents.DocumentContent;
import com.intellij.diff.editor.ChainDiffVirtualFile;
import com.intellij.diff.editor.DiffEditorTabFilesManager;
import com.intellij.diff.requests.SimpleDiffRequest;
import com.intellij.diff.util.DiffUserDataKeys;
import com.intellij.openapi.Disposable;
import com.intellij.openapi.application.ApplicationManager;
import com.intellij.openapi.command.CommandProcessor;
import com.intellij.openapi.editor.Document;
import com.intellij.openapi.editor.event.DocumentEvent;
import com.intellij.openapi.editor.event.DocumentListener;
import com.intellij.openapi.fileEditor.FileEditorManager;
import com.intellij.openapi.fileTypes.FileType;
import com.intellij.openapi.fileTypes.FileTypeRegistry;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.Disposer;
import com.intellij.openapi.vfs.VirtualFile;
import dev.countersign.host.Diff;
import dev.countersign.host.Label;
import java.awt.FlowLayout;
import java.util.List;
import javax.swing.JButton;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;

/** An edit card in the IDE's diff viewer. Both sides are copies, so typing here writes to no file. */
final class DiffTab implements Diff.View {
    private static final int NAME_LENGTH = 80;

    private final Project project;
    private final Diff diff;
    private final Disposable lifetime = Disposer.newDisposable("Countersign diff");
    private VirtualFile file;
    private Document editable;
    /** The text is being set from the card. */
    private boolean following;

    DiffTab(Project project, Diff diff) {
        this.project = project;
        this.diff = diff;
    }

    void open() {
        Disposer.register(Conversations.of(project), lifetime);
        String name = diff.path().getFileName().toString();
        FileType named = FileTypeRegistry.getInstance().getFileTypeByFileName(name);
        FileType type = named.isBinary() ? null : named;
        DocumentContent before = DiffContentFactory.getInstance().create(project, diff.before(), type);
        DocumentContent after = DiffContentFactory.getInstance().createEditable(project, diff.text(), type);
        editable = after.getDocument();
        editable.addDocumentListener(new DocumentListener() {
            @Override
            public void documentChanged(DocumentEvent event) {
                if (!following) {
                    diff.edit(editable.getText());
                }
            }
        }, lifetime);

        String title = "Proposed: " + Label.line(name, NAME_LENGTH);
        // The model chose the path, and the viewer reads the title of a side as HTML.
        String path = Label.html(Label.line(diff.path().toString(), Integer.MAX_VALUE));
        var request = new SimpleDiffRequest(title, before, after, path, "Proposed (editable)");
        request.putUserData(DiffUserDataKeys.NOTIFICATION_PROVIDERS, List.of(viewer -> buttons()));
        file = new ChainDiffVirtualFile(new SimpleDiffRequestChain(request), title);
        // Opened as any other file, it would overwrite the user's choice of where diffs open.
        DiffEditorTabFilesManager.getInstance(project).showDiffFile(file, false);
    }

    @Override
    public void setText(String text) {
        Runnable write = () -> ApplicationManager.getApplication().runWriteAction(() -> editable.setText(text));
        Ide.later(project, () -> {
            following = true;
            try {
                CommandProcessor.getInstance().executeCommand(project, write, "Typing on the Card", null);
            } finally {
                following = false;
            }
        });
    }

    @Override
    public void close() {
        Ide.later(project, () -> {
            if (file != null) {
                FileEditorManager.getInstance(project).closeFile(file);
            }
            Disposer.dispose(lifetime);
        });
    }

    private JComponent buttons() {
        JButton accept = new JButton("Accept");
        accept.addActionListener(event -> diff.accept());
        JButton refuse = new JButton("Refuse");
        refuse.addActionListener(event -> diff.refuse());
        JPanel bar = new JPanel(new FlowLayout(FlowLayout.LEADING));
        bar.add(accept);
        bar.add(refuse);
        bar.add(new JLabel(diff.reason()));
        return bar;
    }
}
