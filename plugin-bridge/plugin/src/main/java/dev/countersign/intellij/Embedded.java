package dev.countersign.intellij;

import com.intellij.ide.IdeEventQueue;
import com.intellij.openapi.Disposable;
import com.intellij.openapi.util.Disposer;
import dev.countersign.host.PageFrame;
import java.awt.KeyboardFocusManager;
import java.util.Optional;

/** A page in the IDE's browser, which lasts as long as {@code lifetime}. */
record Embedded(JcefPage page, Disposable lifetime) {
    private static final System.Logger LOG = System.getLogger(Embedded.class.getName());

    /** Empty if the IDE has no browser, or cannot make one now. Nothing of a failed attempt is left. */
    static Optional<Embedded> open(Disposable owner) {
        Disposable lifetime = Disposer.newDisposable("Countersign page");
        Disposer.register(owner, lifetime);
        try {
            if (JcefPage.isSupported()) {
                return Optional.of(new Embedded(new JcefPage(lifetime), lifetime));
            }
        } catch (LinkageError | RuntimeException failure) {
            LOG.log(System.Logger.Level.WARNING, "Countersign cannot use the IDE's browser", failure);
        }
        Disposer.dispose(lifetime);
        return Optional.empty();
    }

    /** An IDE that has dropped this deprecated call keeps a few of the page's keys for itself, and the page still shows. */
    void claimKeys(PageFrame frame) {
        try {
            IdeEventQueue.getInstance().addDispatcher(
                    event -> frame.claim(event, KeyboardFocusManager.getCurrentKeyboardFocusManager().getFocusOwner()), lifetime);
        } catch (LinkageError failure) {
            LOG.log(System.Logger.Level.WARNING, "Countersign cannot keep its keys from the IDE's keymap", failure);
        }
    }
}
