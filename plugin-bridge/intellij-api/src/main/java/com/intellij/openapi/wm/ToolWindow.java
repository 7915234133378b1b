package com.intellij.openapi.wm;

import com.intellij.openapi.actionSystem.AnAction;
import com.intellij.ui.content.ContentManager;
import java.util.List;

/**
 * Checked against JetBrains/intellij-community:
 * platform/ide-core/api-dump.txt at 0009707c23cd
 */
public interface ToolWindow {
    default void activate(Runnable then) {}

    ContentManager getContentManager();

    void setTitleActions(List<? extends AnAction> actions);

    boolean isActive();
}
