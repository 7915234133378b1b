package dev.countersign.host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.Component;
import java.awt.Container;
import java.awt.datatransfer.DataFlavor;
import java.awt.datatransfer.StringSelection;
import java.awt.datatransfer.Transferable;
import java.awt.event.KeyEvent;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.swing.JButton;
import javax.swing.JComponent;
import javax.swing.JPanel;
import javax.swing.KeyStroke;
import javax.swing.TransferHandler.TransferSupport;
import org.junit.jupiter.api.Test;

class PageFrameTest implements PageFrame.Actions {
    private final List<String> happened = new ArrayList<>();
    /** As the IDE's off-screen component does, it gives Swing each key first, and then the page. */
    @SuppressWarnings("serial")
    private final JPanel browser = new JPanel() {
        @Override
        protected void processKeyEvent(KeyEvent event) {
            super.processKeyEvent(event);
            happened.add("page got " + KeyStroke.getKeyStrokeForEvent(event));
        }
    };

    @Override
    public void reload() {
        happened.add("reload");
    }

    @Override
    public void openInWindow() {
        happened.add("window");
    }

    @Override
    public void mention(Path file) {
        happened.add("mention " + file);
    }

    private KeyEvent press(String key) {
        KeyStroke stroke = KeyStroke.getKeyStroke(key);
        return new KeyEvent(browser, KeyEvent.KEY_PRESSED, 0, stroke.getModifiers(), stroke.getKeyCode(), KeyEvent.CHAR_UNDEFINED);
    }

    @Test
    void escapeReachesThePageAndNotTheToolWindow() {
        PageFrame frame = new PageFrame(browser, false, this);
        JPanel toolWindow = new JPanel();
        toolWindow.registerKeyboardAction(event -> happened.add("focus moved to the editor"),
                KeyStroke.getKeyStroke("ESCAPE"), JComponent.WHEN_ANCESTOR_OF_FOCUSED_COMPONENT);
        toolWindow.add(frame.component());
        assertTrue(frame.claim(press("ESCAPE"), browser));
        assertEquals(List.of("page got pressed ESCAPE"), happened);
    }

    @Test
    void thePagesKeysAreKeptFromTheKeymapOnlyWhileItHasTheFocus() {
        PageFrame frame = new PageFrame(browser, false, this);
        for (String key : List.of("ctrl Z", "ctrl shift Z", "ctrl Y", "ctrl shift Y", "ctrl shift X", "ctrl shift S", "F7")) {
            assertFalse(frame.claim(press(key), new JPanel()), key);
            assertFalse(frame.claim(press(key), null), key);
            assertTrue(frame.claim(press(key), browser), key);
            assertEquals(List.of("page got " + KeyStroke.getKeyStroke(key)), happened);
            happened.clear();
        }
        for (String idesOwn : List.of("shift ESCAPE", "ctrl shift A", "alt 1")) {
            assertFalse(frame.claim(press(idesOwn), browser), idesOwn);
        }
    }

    @Test
    void onMacOsTheIdeKeepsHandingOverUndo() {
        PageFrame frame = new PageFrame(browser, true, this);
        assertFalse(frame.claim(press("meta Z"), browser));
        assertTrue(frame.claim(press("meta shift Y"), browser));
    }

    @Test
    void droppedFilesAreMentioned() {
        JComponent frame = new PageFrame(browser, false, this).component();
        Transferable files = new Transferable() {
            @Override public DataFlavor[] getTransferDataFlavors() { return new DataFlavor[] {DataFlavor.javaFileListFlavor}; }
            @Override public boolean isDataFlavorSupported(DataFlavor flavor) { return flavor.isFlavorJavaFileListType(); }
            @Override public Object getTransferData(DataFlavor flavor) { return List.of(new File("a.rs"), new File("src")); }
        };
        assertFalse(frame.getTransferHandler().canImport(new TransferSupport(frame, new StringSelection("text"))));
        assertTrue(frame.getTransferHandler().canImport(new TransferSupport(frame, files)));
        assertTrue(frame.getTransferHandler().importData(new TransferSupport(frame, files)));
        assertEquals(List.of("mention a.rs", "mention src"), happened);
    }

    @Test
    void reloadIsOfferedOnlyWhileThePageIsSilent() {
        PageFrame frame = new PageFrame(browser, false, this);
        assertEquals(0, visibleButtons(frame.component()).count());
        frame.pageAnswers(false);
        visibleButtons(frame.component()).forEach(JButton::doClick);
        assertEquals(List.of("reload", "window"), happened);
        frame.pageAnswers(true);
        assertEquals(0, visibleButtons(frame.component()).count());
    }

    private static Stream<JButton> visibleButtons(Component component) {
        if (component instanceof JButton button) {
            return Stream.of(button);
        }
        return Stream.of(((Container) component).getComponents()).filter(Component::isVisible).flatMap(PageFrameTest::visibleButtons);
    }
}
