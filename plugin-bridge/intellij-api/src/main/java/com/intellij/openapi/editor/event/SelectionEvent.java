package com.intellij.openapi.editor.event;

/**
 * Checked against JetBrains/intellij-community:
 * platform/editor-ui-api/src/com/intellij/openapi/editor/event/SelectionListener.java at 184d937d5198
 *
 * <p>Only its name is used, in a descriptor.
 */
public class SelectionEvent {}
