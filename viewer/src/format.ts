// Numbers as people read them, digit for digit as the command line prints them.
import type { Cell, ColumnType } from "./data/answer";

const NEXT_UNIT = 999.5;

// printf rounds an exact half to the even digit, and toFixed away from zero.
function fixed(value: number, decimals: number): string {
  const halves = Math.abs(value) * 2 ** (decimals + 1);
  const isTie = Number.isInteger(halves) && halves % 2 === 1;
  const staysDown = isTie && Math.floor(Math.abs(value) * 10 ** decimals) % 2 === 0;
  return (staysDown ? value - (Math.sign(value) * 10 ** -decimals) / 4 : value).toFixed(decimals);
}

function threeDigits(value: number, whole: boolean, unit: string): string {
  const size = Math.abs(value);
  return `${fixed(value, whole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)} ${unit}`.trim();
}

function inThousands(value: number, units: string[]): string {
  let unit = 0;
  for (; Math.abs(value) >= NEXT_UNIT && unit + 1 < units.length; unit++) value /= 1000;
  return threeDigits(value, unit === 0, units[unit]);
}

export function duration(ns: number): string {
  if (Math.abs(ns) >= 7200e9) return threeDigits(ns / 3600e9, false, "h");
  if (Math.abs(ns) >= NEXT_UNIT * 1e9) return threeDigits(ns / 60e9, false, "min");
  return inThousands(ns, ["ns", "µs", "ms", "s"]);
}

export const scaled = (value: number, unit = ""): string =>
  inThousands(
    value,
    ["", "k", "M", "G", "T", "P", "E"].map((prefix) => prefix + unit),
  );
export const bytes = (value: number): string => scaled(value, "B");
export const count = (value: number): string => Math.round(value).toLocaleString("en-US");
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const ratio = (value: number): string => fixed(value, 2);

export function share(value: number): string {
  const percent = value * 100;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  const nearAnEnd = (percent !== 0 && Math.abs(percent) < 9.95) || (percent >= 99.5 && percent < 99.95);
  return `${fixed(percent, nearAnEnd ? 1 : 0)}%`;
}

/** A point in time, with digits enough to tell it from one `stepNs` away. */
export function instant(ns: number, stepNs: number): string {
  const size = Math.max(Math.abs(ns), stepNs);
  const [unitNs, unit] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : size >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return `${(ns / unitNs).toFixed(Math.min(Math.max(Math.ceil(Math.log10(unitNs / stepNs) - 1e-9), 0), 9))} ${unit}`;
}

const NUMBERS: Partial<Record<ColumnType, (value: number) => string>> = {
  instant: duration,
  duration,
  count,
  bytes,
  share,
  bar: share,
  real: ratio,
  flops: scaled,
  flop_rate: scaled,
  byte_rate: (value) => scaled(value, "B/s"),
};

export function cell(type: ColumnType, value: Cell): string {
  if (value === null) return "–";
  if (Array.isArray(value)) return value.join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? (NUMBERS[type] ?? String)(value) : value;
}

/** "train.py:42" for a line with a long path. */
export const shortLine = (line: string): string => line.slice(line.lastIndexOf("/") + 1);
export const shortDevice = (device: string): string =>
  device
    .replace(/^\/job:localhost\/replica:0\/task:0|\/replica:0|device:/g, "")
    .replace(/^\/job:([^/]+)\/task:(\d+)\//, "$1 $2, ")
    .replace(/^\//, "");
export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const cut = (text: string, letters: number): string =>
  text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
