package dev.countersign.host;

import java.awt.Component;
import java.awt.KeyboardFocusManager;
import java.awt.Window;
import java.awt.event.HierarchyEvent;
import java.beans.PropertyChangeListener;
import javax.swing.SwingUtilities;
import javax.swing.Timer;

/** Follows whether a component is on screen, and whether the user is in its window. It belongs to the UI thread. */
public final class Sight {
    /** No window is active for a moment while the focus goes from one to the next. */
    private static final int SETTLING_MS = 300;
    private static final String ACTIVE_WINDOW = "activeWindow";

    private final Component component;
    private final Timer settled;
    private final PropertyChangeListener activation;

    public Sight(Component component, Runnable changed) {
        this.component = component;
        settled = new Timer(SETTLING_MS, event -> changed.run());
        settled.setRepeats(false);
        activation = event -> settled.restart();
        focus().addPropertyChangeListener(ACTIVE_WINDOW, activation);
        component.addHierarchyListener(event -> {
            if ((event.getChangeFlags() & HierarchyEvent.SHOWING_CHANGED) != 0) {
                settled.restart();
            }
        });
    }

    public boolean isWatched() {
        Window active = focus().getActiveWindow();
        return component.isShowing() && active != null && owner(active) == owner(SwingUtilities.getWindowAncestor(component));
    }

    public boolean isProgramActive() {
        return focus().getActiveWindow() != null;
    }

    public void close() {
        focus().removePropertyChangeListener(ACTIVE_WINDOW, activation);
        settled.stop();
    }

    /** A dialog or a floating tool window counts as its frame. */
    private static Window owner(Window window) {
        return window.getOwner() == null ? window : owner(window.getOwner());
    }

    private static KeyboardFocusManager focus() {
        return KeyboardFocusManager.getCurrentKeyboardFocusManager();
    }
}
