// Images that were pasted or dropped, until they are sent.

import type { Image } from "../protocol";
import { el, iconButton } from "../view/dom";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** The model's service takes 5 MiB of base64 for one image, and the core 32 MiB for one message. */
const LARGEST_BYTES = 3.75 * 2 ** 20;
const MOST_BASE64 = 30 * 2 ** 20;
const LONGEST_EDGE = 2000;
const THUMBNAIL = 96;

/** An image that may still be being read. It gives nothing if that fails, and the user has then been told. */
export type Attached = Promise<Image | undefined>;

function base64(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^.*?,/, ""));
    reader.onerror = () => reject(new Error("It could not be read."));
    reader.readAsDataURL(blob);
  });
}

/** The policy admits no image source at all, so pictures are drawn on a canvas. */
function scaled(bitmap: ImageBitmap, longestEdge: number): HTMLCanvasElement {
  const scale = Math.min(1, longestEdge / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
  const canvas = el("canvas", { width, height, role: "img", "aria-label": "Attached image" });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, width, height);
  return canvas;
}

function shrunk(bitmap: ImageBitmap): Promise<Blob | null> {
  return new Promise((resolve) => scaled(bitmap, LONGEST_EDGE).toBlob(resolve, "image/jpeg", 0.9));
}

async function read(file: File): Promise<{ image: Image; thumbnail: HTMLElement }> {
  if (!TYPES.includes(file.type))
    throw new Error("You can attach only PNG, JPEG, GIF and WebP images. Mention any other file with @.");
  const bitmap = await createImageBitmap(file).catch(() => Promise.reject(new Error("It is not a valid image.")));
  const blob = file.size > LARGEST_BYTES ? await shrunk(bitmap) : file;
  const thumbnail = scaled(bitmap, THUMBNAIL);
  bitmap.close();
  if (!blob || blob.size > LARGEST_BYTES) throw new Error("It is too large.");
  return { image: { media_type: blob.type, data: await base64(blob) }, thumbnail };
}

/** The images of one prompt, by their chips, with the length of each that has been read. */
type Batch = Map<HTMLElement, { attached: Attached; size: number }>;

export class Attachments {
  readonly element = el("div", "attachments");
  readonly #warn: (text: string) => void;
  #batch: Batch = new Map();

  constructor(warn: (text: string) => void) {
    this.#warn = warn;
  }

  /** Takes the files of a paste or a drop, if it has any. */
  receive(event: Event, transfer: DataTransfer | null): void {
    // A spreadsheet puts a picture of the cells beside their text.
    if (!transfer?.files.length || (event.type === "paste" && transfer.getData("text/plain"))) return;
    event.preventDefault();
    for (const file of transfer.files) this.#attach(file);
  }

  restore(images: Image[]): void {
    for (const { media_type: type, data } of images) {
      const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
      this.#attach(new File([bytes], "An image", { type }));
    }
  }

  takeAll(): Attached[] {
    const taken = [...this.#batch.values()].map(({ attached }) => attached);
    this.#batch = new Map();
    this.element.replaceChildren();
    return taken;
  }

  /** An image counts from the moment of the paste, so a prompt that is sent at once waits for it. */
  #attach(file: File): void {
    const batch = this.#batch;
    const remove = () => {
      batch.delete(chip);
      chip.remove();
    };
    const spinner = el("span", { class: "spinner", role: "img", "aria-label": "Reading the image" });
    const chip = this.element.appendChild(el("div", "attachment", spinner, iconButton("close", "Remove the image", remove)));
    const attached: Attached = read(file)
      .then(({ image, thumbnail }) => {
        const total = [...batch.values()].reduce((sum, { size }) => sum + size, image.data.length);
        if (total > MOST_BASE64) throw new Error("This prompt has no room for more images.");
        entry.size = image.data.length;
        spinner.replaceWith(thumbnail);
        return image;
      })
      .catch((error: unknown) => {
        remove();
        this.#warn(`${file.name} was not attached. ${error instanceof Error ? error.message : String(error)}`);
        return undefined;
      });
    const entry = { attached, size: 0 };
    batch.set(chip, entry);
  }
}
