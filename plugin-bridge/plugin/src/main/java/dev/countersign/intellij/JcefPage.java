package dev.countersign.intellij;

import com.intellij.ide.ui.UISettings;
import com.intellij.openapi.Disposable;
import com.intellij.openapi.util.Disposer;
import com.intellij.ui.jcef.JBCefApp;
import com.intellij.ui.jcef.JBCefBrowser;
import com.intellij.ui.jcef.JBCefBrowserBase;
import com.intellij.ui.jcef.JBCefJSQuery;
import dev.countersign.host.CefBridge;
import dev.countersign.host.Page;
import dev.countersign.host.Theme;
import java.util.List;
import java.util.function.Consumer;
import javax.swing.JComponent;
import javax.swing.SwingUtilities;
import org.cef.browser.CefBrowser;

/** The page in the IDE's browser. No other class of the plugin names JCEF, which an IDE may lack. */
final class JcefPage implements Page {
    /** The IDE answers this address from memory; there is no such file. */
    private static final String ADDRESS = "file:///countersign/page.html";

    private final JBCefBrowser browser;
    private final JBCefJSQuery query;
    private final CefBridge bridge;
    private volatile boolean closed;

    /** The browser lasts as long as {@code owner}. */
    JcefPage(Disposable owner) {
        browser = new JBCefBrowser();
        Disposer.register(owner, browser);
        // A query must exist before the native browser does, which is when the component is first shown.
        query = JBCefJSQuery.create(base());
        Disposer.register(browser, query);
        // The last child is disposed of first, so deliveries stop before the browser goes.
        Disposer.register(owner, this::close);
        CefBrowser cef = browser.getCefBrowser();
        bridge = new CefBridge(cef, ADDRESS, query.inject(CefBridge.REQUEST));
        browser.getJBCefClient()
                .addLoadHandler(bridge.connector(), cef)
                .addRequestHandler(bridge.navigationGate(), cef)
                .addLifeSpanHandler(bridge.popupGate(), cef);
    }

    static boolean isSupported() {
        return JBCefApp.isSupported();
    }

    /** The overload of {@code JBCefJSQuery.create} for the subclass is deprecated. */
    private JBCefBrowserBase base() {
        return browser;
    }

    JComponent component() {
        return browser.getComponent();
    }

    /** The browser applies the screen's scale itself, and off screen the IDE's zoom too. */
    Theme fitted(Theme theme) {
        float screenScale = 1000f / JBCefApp.normalizeScaledSize(1000);
        return theme.magnifiedBy(screenScale, isOffScreen() ? UISettings.getInstance().getIdeScale() : 1);
    }

    @Override
    public boolean isOffScreen() {
        return browser.isOffScreenRendering();
    }

    @Override
    public void show(Consumer<String> post, Consumer<String> gone) {
        String html = Ide.core().page();
        // Loading touches none of the IDE's models, so it need not wait out a dialog.
        SwingUtilities.invokeLater(() -> {
            if (!closed) {
                query.addHandler(line -> {
                    post.accept(line);
                    return null;
                });
                browser.loadHTML(html, ADDRESS);
            }
        });
    }

    @Override
    public void deliver(List<String> lines) {
        if (!closed) {
            bridge.deliver(lines);
        }
    }

    @Override
    public void close() {
        closed = true;
    }
}
