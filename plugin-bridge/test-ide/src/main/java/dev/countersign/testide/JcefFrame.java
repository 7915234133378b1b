package dev.countersign.testide;

import dev.countersign.host.CefBridge;
import dev.countersign.host.Page;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import javax.swing.JFrame;
import javax.swing.SwingUtilities;
import me.friwi.jcefmaven.CefAppBuilder;
import org.cef.CefClient;
import org.cef.browser.CefBrowser;
import org.cef.browser.CefFrame;
import org.cef.browser.CefMessageRouter;
import org.cef.callback.CefQueryCallback;
import org.cef.handler.CefMessageRouterHandlerAdapter;

/**
 * The page in real JCEF, wired as {@code JcefPage} wires it in an IDE: off screen, at a {@code file:} address with no
 * CSP header, with a message router for {@code JBCefJSQuery}. The test drives it through the DevTools port.
 */
final class JcefFrame implements Page {
    private final CefClient client;
    private final String address;
    private CefBridge bridge;

    JcefFrame(String html, Path installation) throws Exception {
        Path scratch = Path.of(System.getenv("TMPDIR"));
        address = Files.writeString(scratch.resolve("page.html"), html).toUri().toString();
        CefAppBuilder builder = new CefAppBuilder();
        builder.setInstallDir(installation.toFile());
        // The natives are on the class path, and must never be downloaded.
        builder.setMirrors(List.of());
        builder.setProgressHandler((state, percent) -> {});
        builder.addJcefArgs("--disable-gpu", "--disable-background-networking", "--disable-component-update");
        builder.getCefSettings().windowless_rendering_enabled = true;
        builder.addJcefArgs("--remote-debugging-port=0");
        builder.getCefSettings().root_cache_path = scratch.resolve("jcef").toString();
        client = builder.build().createClient();
    }

    @Override
    public void show(Consumer<String> post, Consumer<String> gone) {
        client.addMessageRouter(CefMessageRouter.create(new CefMessageRouterHandlerAdapter() {
            @Override
            public boolean onQuery(
                    CefBrowser browser, CefFrame frame, long id, String request, boolean lasting, CefQueryCallback reply) {
                post.accept(request);
                reply.success("");
                return true;
            }
        }));
        CefBrowser browser = client.createBrowser(address, true, false);
        bridge = new CefBridge(browser, address, "window.cefQuery({request: '' + " + CefBridge.REQUEST + "});");
        client.addLoadHandler(bridge.connector());
        client.addRequestHandler(bridge.navigationGate());
        client.addLifeSpanHandler(bridge.popupGate());
        SwingUtilities.invokeLater(() -> {
            JFrame frame = new JFrame("Test IDE");
            frame.add(browser.getUIComponent());
            frame.setSize(900, 800);
            frame.setVisible(true);
        });
    }

    @Override
    public boolean isOffScreen() {
        return true;
    }

    @Override
    public void deliver(List<String> lines) {
        bridge.deliver(lines);
    }

    @Override
    public void close() {
        // The browser ends with the JVM.
    }
}
