package com.intellij.ui.jcef;

import org.cef.browser.CefBrowser;

/**
 * Checked against JetBrains/intellij-community:
 * platform/ui.jcef/api-dump-unreviewed.txt at 06a135564d11
 */
public abstract class JBCefBrowserBase implements JBCefDisposable {
    public final native CefBrowser getCefBrowser();

    public final native JBCefClient getJBCefClient();

    public final native void loadHTML(String html, String url);

    public native boolean isOffScreenRendering();
}
