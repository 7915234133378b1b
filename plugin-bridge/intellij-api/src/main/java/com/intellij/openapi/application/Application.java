package com.intellij.openapi.application;

import com.intellij.openapi.components.ComponentManager;
import java.util.concurrent.Future;

/**
 * Checked against JetBrains/intellij-community:
 * platform/core-api/api-dump.txt at 00539b5a1e37
 */
public interface Application extends ComponentManager {
    void invokeLater(Runnable task);

    Future<?> executeOnPooledThread(Runnable task);

    void runWriteAction(Runnable action);
}
