<!-- A native library cannot be unloaded, hence the restart. -->
<idea-plugin require-restart="true">
  <id>dev.countersign</id>
  <name>Countersign</name>
  <version>${project.version}</version>
  <vendor>Countersign</vendor>
  <description><![CDATA[
    Runs your own Claude Code inside the IDE, behind a guard. A command that needs your say is a card that tells you why,
    and an edit is a diff that you can change before you accept it.
  ]]></description>
  <idea-version since-build="251"/>

  <depends>com.intellij.modules.platform</depends>
  <depends optional="true" config-file="countersign-jcef.xml">com.intellij.modules.jcef</depends>

  <extensions defaultExtensionNs="com.intellij">
    <toolWindow id="Countersign" anchor="right" canCloseContents="true" icon="/icons/countersign.svg"
                factoryClass="dev.countersign.intellij.CountersignToolWindow"/>
    <projectService serviceImplementation="dev.countersign.intellij.Conversations"/>
    <applicationConfigurable id="dev.countersign.policy" parentId="tools" displayName="Countersign"
                             instance="dev.countersign.intellij.PolicySettings"/>
    <intentionAction>
      <className>dev.countersign.intellij.FixWithClaude</className>
      <category>Countersign</category>
      <skipBeforeAfter>true</skipBeforeAfter>
    </intentionAction>
    <notificationGroup id="Countersign" displayType="STICKY_BALLOON"/>
  </extensions>

  <actions>
    <group id="Countersign.Actions" text="Countersign" popup="true">
      <action id="Countersign.Open" class="dev.countersign.intellij.ConversationAction$Open"
              text="Go to Countersign" description="Go to the conversation, or from there back to the editor">
        <keyboard-shortcut keymap="$default" first-keystroke="control alt QUOTE"/>
      </action>
      <action id="Countersign.NewConversation" class="dev.countersign.intellij.ConversationAction$NewConversation"
              text="New Conversation" description="Start another conversation with Claude" icon="AllIcons.General.Add"/>
      <action id="Countersign.AddToPrompt" class="dev.countersign.intellij.ConversationAction$AddToPrompt"
              text="Add to Countersign Prompt" description="Add the selection, the file or the console's output to the prompt">
        <keyboard-shortcut keymap="$default" first-keystroke="control alt shift QUOTE"/>
        <add-to-group group-id="EditorPopupMenu" anchor="last"/>
        <add-to-group group-id="ConsoleEditorPopupMenu" anchor="last"/>
        <add-to-group group-id="ProjectViewPopupMenu" anchor="last"/>
      </action>
      <action id="Countersign.Allow" class="dev.countersign.intellij.ConversationAction$Allow"
              text="Allow Waiting Card" description="Allow the waiting card; of several, the outlined one"/>
      <action id="Countersign.Refuse" class="dev.countersign.intellij.ConversationAction$Refuse"
              text="Refuse Waiting Card" description="Refuse the waiting card; of several, the outlined one"/>
      <action id="Countersign.Stop" class="dev.countersign.intellij.ConversationAction$Stop"
              text="Stop Claude" description="Refuse what is pending and stop the turn"/>
      <add-to-group group-id="ToolsMenu" anchor="last"/>
    </group>
  </actions>
</idea-plugin>
