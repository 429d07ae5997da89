// The URL's fragment holds the whole view, as in #timeline?from=0&to=900, so that Back and sharing work.
import { useEffect, useState } from "preact/hooks";

export type Settings = Record<string, string | undefined>;
export type Changes = Record<string, string | number | false | null | undefined>;

export interface Place {
  page: string;
  settings: Settings;
}

function here(): Place {
  const [page, ...rest] = location.hash.slice(1).split("?");
  return { page: page || "overview", settings: Object.fromEntries(new URLSearchParams(rest.join("?"))) };
}

/** Without those that are unset. */
export function pairsOf(changes: Changes): [string, string][] {
  return Object.entries(changes).flatMap(([name, value]): [string, string][] =>
    value || value === 0 ? [[name, String(value)]] : [],
  );
}

/** The kind of step and the theme carry over from page to page. */
export function linkTo(page: string, changes: Changes = {}): string {
  const { kind, theme } = here().settings;
  const query = new URLSearchParams(pairsOf({ kind, theme, ...changes })).toString();
  return `#${page}${query && "?"}${query}`;
}

/** The slowest event that matches, on the timeline. */
export const evidence = (by: string, name: string): string => linkTo("timeline", { find: `${by}:${name}` });

function move(changes: Changes, method: "pushState" | "replaceState"): void {
  const { page, settings } = here();
  const target = linkTo(page, { ...settings, ...changes });
  if (target === location.hash) return;
  history[method](null, "", target);
  dispatchEvent(new Event("hashchange"));
}

/** A change that Back undoes. */
export const go = (changes: Changes): void => move(changes, "pushState");
/** One too small for that, such as a pan. */
export const adjust = (changes: Changes): void => move(changes, "replaceState");

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => {
    const follow = () => setPlace(here());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}

export function numberIn(text: string | undefined): number | undefined {
  return text && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
