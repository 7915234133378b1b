package dev.countersign.host;

import java.awt.AWTEvent;
import java.awt.BorderLayout;
import java.awt.Component;
import java.awt.FlowLayout;
import java.awt.KeyboardFocusManager;
import java.awt.datatransfer.DataFlavor;
import java.awt.datatransfer.UnsupportedFlavorException;
import java.awt.event.KeyEvent;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import javax.swing.BorderFactory;
import javax.swing.JButton;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.KeyStroke;
import javax.swing.SwingUtilities;
import javax.swing.TransferHandler;

/** What a browser that renders off screen needs around it: its keys, dropped files, and a way back when it dies. */
public final class PageFrame {
    /** {@code MOD} is Command on macOS, and Control elsewhere. */
    private static final List<String> KEYS = List.of(
            "ESCAPE", "shift TAB", "F7", "shift F7", "MOD ENTER", "alt ENTER", "MOD shift Y", "MOD shift X", "MOD shift S");
    /** On macOS the IDE hands a browser its editing keys itself. */
    private static final List<String> EDITING_KEYS = List.of(
            "ctrl Z", "ctrl shift Z", "ctrl Y", "alt BACK_SPACE", "alt shift BACK_SPACE", "ctrl shift LEFT", "ctrl shift RIGHT");

    private final JPanel panel = new JPanel(new BorderLayout());
    private final JPanel alarm = new JPanel(new BorderLayout());
    private final List<KeyStroke> keys = new ArrayList<>();

    /** What the user can do about the page. */
    public interface Actions {
        void reload();

        void openInWindow();

        void mention(Path file);
    }

    public PageFrame(Component browser, boolean mac, Actions actions) {
        KEYS.forEach(key -> keys.add(KeyStroke.getKeyStroke(key.replace("MOD", mac ? "meta" : "ctrl"))));
        if (!mac) {
            EDITING_KEYS.forEach(key -> keys.add(KeyStroke.getKeyStroke(key)));
        }
        for (KeyStroke key : keys) {
            // The browser gets a key whether or not Swing has a use for it. This keeps it from the components above.
            panel.registerKeyboardAction(event -> {}, key, JComponent.WHEN_ANCESTOR_OF_FOCUSED_COMPONENT);
        }
        panel.setTransferHandler(new FileDrop(actions::mention));

        JPanel buttons = new JPanel(new FlowLayout(FlowLayout.LEADING));
        buttons.add(button("Reload", actions::reload));
        buttons.add(button("Open in a Window", actions::openInWindow));
        alarm.setBorder(BorderFactory.createEmptyBorder(8, 12, 4, 12));
        alarm.add(new JLabel("<html>The page does not answer. The conversation and its waiting cards are kept."));
        alarm.add(buttons, BorderLayout.SOUTH);
        alarm.setVisible(false);
        panel.add(alarm, BorderLayout.NORTH);
        panel.add(browser);
    }

    public JComponent component() {
        return panel;
    }

    public void pageAnswers(boolean answers) {
        alarm.setVisible(!answers);
    }

    /** Hands one of the page's keys straight to the browser. If it does, the IDE's keymap must not see the event. */
    public boolean claim(AWTEvent event, Component focused) {
        boolean ours = event instanceof KeyEvent key && keys.contains(KeyStroke.getKeyStrokeForEvent(key))
                && focused != null && SwingUtilities.isDescendingFrom(focused, panel);
        if (ours) {
            KeyboardFocusManager.getCurrentKeyboardFocusManager().redispatchEvent(focused, event);
        }
        return ours;
    }

    private static JButton button(String label, Runnable action) {
        JButton button = new JButton(label);
        button.addActionListener(event -> action.run());
        return button;
    }

    /** The project view offers its files in the same flavour as a file manager does. */
    @SuppressWarnings("serial")
    private static final class FileDrop extends TransferHandler {
        private final Consumer<Path> each;

        FileDrop(Consumer<Path> each) {
            this.each = each;
        }

        @Override
        public boolean canImport(TransferSupport transfer) {
            // A source that is told of a move may delete its files.
            if (transfer.isDrop()) {
                if ((transfer.getSourceDropActions() & COPY) == 0) {
                    return false;
                }
                transfer.setDropAction(COPY);
            }
            return transfer.isDataFlavorSupported(DataFlavor.javaFileListFlavor);
        }

        @Override
        public boolean importData(TransferSupport transfer) {
            try {
                if (transfer.getTransferable().getTransferData(DataFlavor.javaFileListFlavor) instanceof List<?> files) {
                    files.forEach(file -> each.accept(((File) file).toPath()));
                    return true;
                }
                return false;
            } catch (UnsupportedFlavorException | IOException withdrawn) {
                return false;
            }
        }
    }
}
