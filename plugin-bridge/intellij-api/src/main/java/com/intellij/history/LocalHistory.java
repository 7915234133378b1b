package com.intellij.history;

import com.intellij.openapi.project.Project;

/**
 * Checked against JetBrains/intellij-community:
 * platform/lvcs-api/api-dump.txt at 0a2fc3fb72be
 */
public abstract class LocalHistory {
    public static final native LocalHistory getInstance();

    public abstract Label putEventLabel(Project project, String name, ActivityId activity);
}
