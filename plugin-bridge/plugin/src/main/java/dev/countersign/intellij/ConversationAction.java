package dev.countersign.intellij;

import com.intellij.openapi.actionSystem.ActionUpdateThread;
import com.intellij.openapi.actionSystem.AnActionEvent;
import com.intellij.openapi.actionSystem.CommonDataKeys;
import com.intellij.openapi.editor.Editor;
import com.intellij.openapi.project.DumbAwareAction;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.openapi.wm.ToolWindowManager;
import dev.countersign.host.Location;
import dev.countersign.host.Panel;
import java.util.List;
import java.util.stream.Stream;

/** The actions that the keymap offers. */
public abstract class ConversationAction extends DumbAwareAction {
    ConversationAction() {}

    abstract void perform(Conversations conversations, AnActionEvent event);

    boolean appliesTo(AnActionEvent event) {
        return true;
    }

    @Override
    public final ActionUpdateThread getActionUpdateThread() {
        return ActionUpdateThread.BGT;
    }

    @Override
    public final void update(AnActionEvent event) {
        event.getPresentation().setEnabled(event.getProject() != null && appliesTo(event));
    }

    @Override
    public final void actionPerformed(AnActionEvent event) {
        if (event.getProject() != null) {
            perform(Conversations.of(event.getProject()), event);
        }
    }

    /** A card that is out of sight is shown, not answered. */
    private static void answer(Conversations conversations, boolean allow) {
        conversations.waiting().ifPresent(tab -> {
            if (tab.isHidden()) {
                tab.reveal();
            } else {
                tab.withPanel(panel -> panel.answer(allow));
            }
        });
    }

    public static final class Allow extends ConversationAction {
        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            answer(conversations, true);
        }
    }

    public static final class Refuse extends ConversationAction {
        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            answer(conversations, false);
        }
    }

    public static final class Stop extends ConversationAction {
        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            conversations.selected().ifPresent(tab -> tab.withPanel(Panel::stop));
        }
    }

    public static final class NewConversation extends ConversationAction {
        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            conversations.show(true, ConversationTab::reveal);
        }
    }

    /** From inside the panel, it goes back to the editor, since Esc belongs to the page. */
    public static final class Open extends ConversationAction {
        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            if (conversations.window().isActive()) {
                ToolWindowManager.getInstance(event.getProject()).activateEditorComponent();
            } else {
                conversations.show(false, ConversationTab::reveal);
            }
        }
    }

    public static final class AddToPrompt extends ConversationAction {
        @Override
        boolean appliesTo(AnActionEvent event) {
            Editor editor = event.getData(CommonDataKeys.EDITOR);
            return editor == null ? !chosenFiles(event).isEmpty()
                    : Ide.fileOf(editor).isPresent() || editor.getDocument().getTextLength() > 0;
        }

        @Override
        void perform(Conversations conversations, AnActionEvent event) {
            Editor editor = event.getData(CommonDataKeys.EDITOR);
            if (editor != null && Ide.fileOf(editor).isEmpty()) {
                String output = Ide.chosenText(editor);
                conversations.show(false, tab -> tab.withPanel(panel -> panel.quote(output)));
                return;
            }
            List<Location> places = editor == null ? chosenFiles(event) : Ide.inView(editor).stream().toList();
            conversations.show(false, tab -> tab.withPanel(panel -> places.forEach(panel::mention)));
        }

        private static List<Location> chosenFiles(AnActionEvent event) {
            return Stream.<VirtualFile[]>ofNullable(event.getData(CommonDataKeys.VIRTUAL_FILE_ARRAY)).flatMap(Stream::of)
                    .flatMap(file -> Ide.path(file).stream()).map(Location::of).toList();
        }
    }
}
