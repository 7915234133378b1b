package dev.countersign.intellij;

import com.intellij.openapi.Disposable;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.Disposer;
import com.intellij.openapi.wm.ToolWindow;
import com.intellij.ui.content.Content;
import com.intellij.ui.content.ContentManager;
import dev.countersign.host.Attention;
import dev.countersign.host.Fork;
import dev.countersign.host.Label;
import dev.countersign.host.Location;
import dev.countersign.host.Page;
import dev.countersign.host.PageFrame;
import dev.countersign.host.Panel;
import dev.countersign.host.Sight;
import dev.countersign.host.Tab;
import dev.countersign.host.Whereabouts;
import dev.countersign.host.WindowPage;
import java.awt.BorderLayout;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.swing.BorderFactory;
import javax.swing.JButton;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;

/** One tab of the tool window. Its state belongs to the UI thread. */
final class ConversationTab implements Tab, PageFrame.Actions, Disposable {
    private static final String UNTITLED = "New conversation";

    private final Project project;
    private final ToolWindow window;
    private final JPanel body = new JPanel(new BorderLayout());
    private final Content content;
    private final Notices notices;
    private final Attention attention;
    private final Sight sight;
    /** Null while no conversation runs. Listeners of the IDE read it from any thread. */
    private volatile Panel panel;
    /** Both are null when the page is not in the tab. */
    private Embedded browser;
    private PageFrame frame;
    private String title = UNTITLED;
    private boolean disposed;

    ConversationTab(Project project, ToolWindow window) {
        this.project = project;
        this.window = window;
        content = window.getContentManager().getFactory().createContent(body, UNTITLED, false);
        notices = new Notices(project, this::reveal);
        attention = new Attention(notices::show);
        sight = new Sight(body, () -> update(() -> {}));
    }

    Content content() {
        return content;
    }

    void start() {
        if (disposed || panel != null) {
            return;
        }
        Optional<String> obstacle = Whereabouts.obstacle(System.getProperties(), project.getBasePath());
        if (obstacle.isPresent()) {
            explain(obstacle.get(), false);
        } else if (!Ide.trusts(project)) {
            explain("Countersign starts nothing in a project that the IDE does not trust. Trust it first.", true);
        } else {
            panel = Panel.open(path -> Ide.core().open(path, null, null), folder(), newPage(), new ProjectEditor(project), this);
            followTheme();
            Conversations.of(project).followSelection();
        }
    }

    void followTheme() {
        withPanel(running -> running.follow(browser == null ? Ide.theme() : browser.page().fitted(Ide.theme())));
    }

    void withPanel(Consumer<Panel> action) {
        Panel running = panel;
        if (running != null) {
            action.accept(running);
        }
    }

    boolean hasWaitingCard() {
        return attention.hasWaitingCard();
    }

    /** A window of its own is the user's to place, so only a page in the tab counts as hidden. */
    boolean isHidden() {
        return browser != null && !body.isShowing();
    }

    void reveal() {
        ContentManager owner = content.getManager();
        if (owner != null) {
            owner.setSelectedContent(content);
            window.activate(null);
        }
    }

    @Override
    public void title(String text) {
        update(() -> title = text.isEmpty() ? UNTITLED : text);
    }

    @Override
    public void waiting(List<String> cards) {
        update(() -> attention.waiting(cards));
    }

    @Override
    public void turnEnded(Optional<String> failure) {
        update(() -> attention.turnEnded(title, failure));
    }

    @Override
    public void pageAnswers(boolean answers) {
        update(() -> {
            if (frame != null) {
                frame.pageAnswers(answers);
            }
        });
    }

    @Override
    public void newConversation() {
        update(() -> Conversations.of(project).open(window));
    }

    @Override
    public void fork(Fork fork) {
        update(() -> Conversations.of(project).open(window).withPanel(opened -> opened.resume(fork)));
    }

    @Override
    public void ended(String reason) {
        update(() -> {
            panel = null;
            title = UNTITLED;
            explain(reason, true);
            dropBrowser();
        });
    }

    @Override
    public void dispose() {
        disposed = true;
        withPanel(Panel::close);
        panel = null;
        sight.close();
        notices.show(Optional.empty());
    }

    @Override
    public void reload() {
        replacePage(this::newPage);
    }

    @Override
    public void openInWindow() {
        replacePage(() -> newWindow("The conversation is in a window of its own."));
    }

    @Override
    public void mention(Path file) {
        withPanel(running -> running.mention(Location.of(file)));
        reveal();
    }

    private void replacePage(Supplier<Page> next) {
        update(() -> withPanel(running -> {
            dropBrowser();
            running.replace(next.get());
            followTheme();
            reveal();
        }));
    }

    private Path folder() {
        return Path.of(project.getBasePath());
    }

    private Page newPage() {
        browser = Embedded.open(this).orElse(null);
        if (browser == null) {
            return newWindow("The IDE's built-in browser is not available, so the conversation is in a window of its own.");
        }
        PageFrame framed = new PageFrame(browser.page().component(), System.getProperty("os.name").startsWith("Mac"), this);
        browser.claimKeys(framed);
        frame = framed;
        fill(frame.component());
        content.setPreferredFocusableComponent(browser.page().component());
        return browser.page();
    }

    private Page newWindow(String explanation) {
        explain(explanation, false);
        Path folder = folder();
        return new WindowPage(() -> Ide.core().window(), folder);
    }

    private void dropBrowser() {
        if (browser != null) {
            Disposer.dispose(browser.lifetime());
            browser = null;
            frame = null;
        }
    }

    private void explain(String text, boolean offerStart) {
        JPanel note = new JPanel(new BorderLayout(0, 12));
        note.setBorder(BorderFactory.createEmptyBorder(16, 16, 16, 16));
        note.add(new JLabel("<html>" + Label.html(text)), BorderLayout.NORTH);
        if (offerStart) {
            JButton start = new JButton("Start");
            start.addActionListener(event -> Ide.later(project, this::start));
            JPanel row = new JPanel();
            row.add(start);
            note.add(row, BorderLayout.CENTER);
        }
        fill(note);
    }

    private void fill(JComponent component) {
        body.removeAll();
        body.add(component);
        body.revalidate();
        body.repaint();
        content.setPreferredFocusableComponent(component);
    }

    private void update(Runnable change) {
        Ide.later(project, () -> {
            if (!disposed) {
                // A user who is in the IDE is not in the conversation's own window.
                attention.watched(browser == null ? !sight.isProgramActive() : sight.isWatched());
                change.run();
                content.setDisplayName(attention.marked(title));
            }
        });
    }
}
