// The features of the page. Their order is that of their elements in each slot, and of their handlers.

import { attention } from "./features/attention";
import { cards } from "./features/cards";
import { commands } from "./features/commands";
import { composing } from "./features/composing";
import { conversation } from "./features/conversation";
import { editorContext, symbolLinks } from "./features/editor";
import { grants } from "./features/grants";
import { header } from "./features/header";
import { history } from "./features/history";
import { host } from "./features/host";
import { review } from "./features/review";
import { servers } from "./features/servers";
import { rewind } from "./features/rewind";
import { sandbox } from "./features/sandbox";
import { secrets } from "./features/secrets";
import { settings } from "./features/settings";
import { signIn } from "./features/sign-in";
import { status } from "./features/status";
import { trust } from "./features/trust";
import { tasks } from "./features/tasks";
import type { Feature } from "./page";

// prettier-ignore
export const FEATURES: Feature[] = [
  host,
  header,
  conversation,
  cards,
  review,
  grants,
  history,
  trust,
  rewind,
  tasks,
  composing,
  editorContext,
  symbolLinks,
  status,
  settings,
  sandbox,
  secrets,
  servers,
  signIn,
  commands,
  attention,
];
