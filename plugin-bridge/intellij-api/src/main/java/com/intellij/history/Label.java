package com.intellij.history;

/**
 * Checked against JetBrains/intellij-community:
 * platform/lvcs-api/api-dump.txt at 0a2fc3fb72be
 */
public interface Label {}
