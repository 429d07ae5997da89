import type { Outline } from "../data/answer";
import type { Settings } from "../url";

export interface PageProps {
  settings: Settings;
  outline: Outline;
}
