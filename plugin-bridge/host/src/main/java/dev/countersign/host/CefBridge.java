package dev.countersign.host;

import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.cef.browser.CefBrowser;
import org.cef.browser.CefFrame;
import org.cef.handler.CefLifeSpanHandler;
import org.cef.handler.CefLifeSpanHandlerAdapter;
import org.cef.handler.CefLoadHandler;
import org.cef.handler.CefLoadHandlerAdapter;
import org.cef.handler.CefRequestHandler;
import org.cef.handler.CefRequestHandlerAdapter;
import org.cef.network.CefRequest;

/**
 * Connects the page in a JCEF browser, and keeps the browser on it.
 *
 * <p>Only ASCII crosses, in both directions, so nothing rests on how a JCEF build converts strings.
 */
public final class CefBridge {
    /** What the host's query function must post: the page's line, with JSON escapes for all but ASCII. */
    public static final String REQUEST =
            "line.replace(/[^ -~]/g, c => '\\\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'))";

    private static final int MOST_RELOADS = 5;

    private final CefBrowser browser;
    private final String address;
    private final String query;

    /**
     * @param address where the browser will load the page from
     * @param query a JavaScript statement that posts {@link #REQUEST} to the host
     */
    public CefBridge(CefBrowser browser, String address, String query) {
        this.browser = browser;
        this.address = address;
        this.query = query;
    }

    /** Connects the page after each load. The document itself is never changed, so its hashes hold. */
    public CefLoadHandler connector() {
        return new CefLoadHandlerAdapter() {
            @Override
            public void onLoadEnd(CefBrowser loaded, CefFrame frame, int status) {
                run("connect(line => { " + query + " })");
            }
        };
    }

    /** Refuses every other address, since any document here could post to the host; and reloads after a crash. */
    public CefRequestHandler navigationGate() {
        return new CefRequestHandlerAdapter() {
            private final AtomicInteger reloads = new AtomicInteger();

            @Override
            public boolean onBeforeBrowse(CefBrowser in, CefFrame frame, CefRequest request, boolean user, boolean redirect) {
                // A browser starts on about:blank.
                return !address.equals(request.getURL()) && !"about:blank".equals(request.getURL());
            }

            /** Builds of JCEF declare one of these two, so neither can be marked as an override. */
            public void onRenderProcessTerminated(CefBrowser in, TerminationStatus status, int code, String error) {
                onRenderProcessTerminated(in, status);
            }

            public void onRenderProcessTerminated(CefBrowser in, TerminationStatus status) {
                if (reloads.incrementAndGet() <= MOST_RELOADS) {
                    browser.loadURL(address);
                }
            }
        };
    }

    public CefLifeSpanHandler popupGate() {
        return new CefLifeSpanHandlerAdapter() {
            @Override
            public boolean onBeforePopup(CefBrowser in, CefFrame frame, String url, String name) {
                return true;
            }
        };
    }

    public void deliver(List<String> lines) {
        StringBuilder call = new StringBuilder("receive([");
        for (String line : lines) {
            call.append('\'');
            for (char c : line.toCharArray()) {
                if (c < ' ' || c > '~' || c == '\'' || c == '\\') {
                    call.append("\\u").append(HexFormat.of().toHexDigits(c));
                } else {
                    call.append(c);
                }
            }
            call.append("',");
        }
        run(call.append("])").toString());
    }

    private void run(String call) {
        browser.executeJavaScript("window.countersign?." + call, address, 0);
    }
}
