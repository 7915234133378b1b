package dev.countersign.intellij;

import com.intellij.ide.ui.LafManagerListener;
import com.intellij.ide.ui.UISettingsListener;
import com.intellij.openapi.Disposable;
import com.intellij.openapi.application.ApplicationManager;
import com.intellij.openapi.editor.EditorFactory;
import com.intellij.openapi.editor.colors.EditorColorsManager;
import com.intellij.openapi.editor.event.SelectionEvent;
import com.intellij.openapi.editor.event.SelectionListener;
import com.intellij.openapi.fileEditor.FileEditorManager;
import com.intellij.openapi.fileEditor.FileEditorManagerEvent;
import com.intellij.openapi.fileEditor.FileEditorManagerListener;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.Disposer;
import com.intellij.openapi.vfs.VirtualFileManager;
import com.intellij.openapi.wm.ToolWindow;
import com.intellij.openapi.wm.ToolWindowManager;
import com.intellij.ui.content.Content;
import com.intellij.util.messages.MessageBusConnection;
import dev.countersign.host.Location;
import dev.countersign.host.Panel;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import javax.swing.Timer;

/** A project's tabs. The IDE disposes of this service when the project closes, and so of each tab. */
public final class Conversations implements Disposable {
    private static final int SELECTION_DELAY_MS = 100;

    private final Project project;
    private final Timer selectionSettled = new Timer(SELECTION_DELAY_MS, event -> followSelection());
    private final List<ConversationTab> tabs = new CopyOnWriteArrayList<>();

    public Conversations(Project project) {
        this.project = project;
        // A change of look and feel is not passed down to a project's bus.
        MessageBusConnection bus = ApplicationManager.getApplication().getMessageBus().connect(this);
        bus.subscribe(LafManagerListener.TOPIC, source -> followTheme());
        bus.subscribe(EditorColorsManager.TOPIC, scheme -> followTheme());
        bus.subscribe(UISettingsListener.TOPIC, settings -> followTheme());
        bus.subscribe(VirtualFileManager.VFS_CHANGES, new UserChanges(files -> eachPanel(panel -> panel.userChanged(files))));

        selectionSettled.setRepeats(false);
        project.getMessageBus().connect(this).subscribe(FileEditorManagerListener.FILE_EDITOR_MANAGER, new FileEditorManagerListener() {
            @Override
            public void selectionChanged(FileEditorManagerEvent event) {
                selectionSettled.restart();
            }
        });
        EditorFactory.getInstance().getEventMulticaster().addSelectionListener(new SelectionListener() {
            @Override
            public void selectionChanged(SelectionEvent event) {
                selectionSettled.restart();
            }
        }, this);
    }

    static Conversations of(Project project) {
        return project.getService(Conversations.class);
    }

    ToolWindow window() {
        return ToolWindowManager.getInstance(project).getToolWindow("Countersign");
    }

    ConversationTab open(ToolWindow window) {
        ConversationTab tab = new ConversationTab(project, window);
        tabs.add(tab);
        Disposer.register(this, tab);
        Disposer.register(tab, () -> tabs.remove(tab));
        tab.content().setDisposer(tab);
        tab.start();
        window.getContentManager().addContent(tab.content());
        window.getContentManager().setSelectedContent(tab.content());
        return tab;
    }

    /** Asks the tool window only if it has tabs, since asking makes it start the first. */
    Optional<ConversationTab> selected() {
        Content selected = tabs.isEmpty() ? null : window().getContentManager().getSelectedContent();
        return tabs.stream().filter(tab -> tab.content() == selected).findFirst();
    }

    /** The selected tab if a card waits there, else any tab where one does. */
    Optional<ConversationTab> waiting() {
        return selected().filter(ConversationTab::hasWaitingCard)
                .or(() -> tabs.stream().filter(ConversationTab::hasWaitingCard).findFirst());
    }

    /** Shows the selected tab, or a new one if {@code fresh} or if there is none. */
    void show(boolean fresh, Consumer<ConversationTab> then) {
        // A tool window that has never been shown starts its first tab by itself.
        boolean wantsAnother = fresh && !tabs.isEmpty();
        ToolWindow window = window();
        window.activate(() -> then.accept(selected().filter(tab -> !wantsAnother).orElseGet(() -> open(window))));
    }

    @Override
    public void dispose() {
        // The tabs are this service's children, and are gone by now.
        selectionSettled.stop();
    }

    /** Tells each conversation which file is open, and what is selected in it. */
    void followSelection() {
        Ide.later(project, () -> {
            Location inView = Optional.ofNullable(FileEditorManager.getInstance(project).getSelectedTextEditor())
                    .flatMap(Ide::inView).orElse(null);
            eachPanel(panel -> panel.see(inView));
        });
    }

    private void followTheme() {
        Ide.later(project, () -> tabs.forEach(ConversationTab::followTheme));
    }

    private void eachPanel(Consumer<Panel> action) {
        tabs.forEach(tab -> tab.withPanel(action));
    }
}
