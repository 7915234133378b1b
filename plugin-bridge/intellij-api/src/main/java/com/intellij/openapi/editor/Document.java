package com.intellij.openapi.editor;

import com.intellij.openapi.Disposable;
import com.intellij.openapi.editor.event.DocumentListener;

/**
 * Checked against JetBrains/intellij-community:
 * platform/core-api/api-dump.txt at 00539b5a1e37
 */
public interface Document {
    default String getText() { return null; }

    int getLineCount();

    int getLineNumber(int offset);

    int getLineStartOffset(int line);

    int getLineEndOffset(int line);

    default void addDocumentListener(DocumentListener listener, Disposable parent) {}

    default int getTextLength() {
        return 0;
    }

    void setText(CharSequence text);
}
