package com.intellij.openapi.wm;

import com.intellij.openapi.project.Project;

/**
 * Checked against JetBrains/intellij-community:
 * platform/platform-api/src/com/intellij/openapi/wm/ToolWindowManager.kt at 07e9a2c7aed4
 */
public abstract class ToolWindowManager {
    public static final native ToolWindowManager getInstance(Project project);

    public abstract ToolWindow getToolWindow(String id);

    public abstract void activateEditorComponent();
}
