package com.intellij.ide;

import com.intellij.openapi.Disposable;
import java.awt.AWTEvent;

/**
 * Checked against JetBrains/intellij-community:
 * platform/platform-impl/src/com/intellij/ide/IdeEventQueue.kt at 8bb1c4fb7ac9
 */
public final class IdeEventQueue {
    public static final native IdeEventQueue getInstance();

    public final native void addDispatcher(EventDispatcher dispatcher, Disposable parent);

    public interface EventDispatcher {
        boolean dispatch(AWTEvent event);
    }
}
