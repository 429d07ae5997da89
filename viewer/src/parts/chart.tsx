// A chart over time, drawn by uPlot. A click or the arrow keys pick a point.
import type { JSX } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

import { themeColour } from "../colours";
import * as format from "../format";
import { ThemeContext } from "../theme";

export interface Series {
  label: string;
  values: (number | null)[];
  /** One of the theme's. */
  colour: string;
  style: "line" | "points" | "steps" | "dashes";
}

interface Props {
  label: string;
  timesNs: number[];
  series: Series[];
  write: (value: number) => string;
  heightPx?: number;
  picked?: number;
  onPick?: (index: number) => void;
}

const FONT = "11px system-ui, sans-serif";

function styleOf({ label, colour, style }: Series, write: Props["write"], count: number): uPlot.Series {
  const stroke = themeColour(colour);
  return {
    label,
    stroke,
    spanGaps: true,
    width: 1.5,
    value: (_, value) => (value === null ? "–" : write(value)),
    points: { show: style === "points" || (count < 30 && style !== "steps"), size: 7, fill: stroke, space: 0 },
    ...(style === "points" && { paths: () => null }),
    ...(style === "dashes" && { dash: [5, 3] }),
    ...(style === "steps" && { paths: uPlot.paths.stepped!({ align: 1 }), fill: `${stroke}44` }),
  };
}

function drawPick(plot: uPlot, index: number | undefined): void {
  if (index === undefined || plot.data[0][index] === undefined) return;
  plot.ctx.fillStyle = themeColour("text");
  plot.ctx.fillRect(plot.valToPos(plot.data[0][index], "x", true) - 1, plot.bbox.top, 2, plot.bbox.height);
}

export function Chart(props: Props): JSX.Element {
  const { label, timesNs, write, heightPx = 170, picked, onPick } = props;
  const series = props.series.filter(({ values }) => values.some((value) => value !== null));
  const theme = useContext(ThemeContext);
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const axis = {
      stroke: themeColour("muted"),
      font: FONT,
      grid: { stroke: themeColour("faint"), width: 1 },
      ticks: { show: false },
    };
    const own = (plot.current = new uPlot(
      {
        width: holder.current!.clientWidth,
        height: heightPx,
        padding: [10, 24, 0, 0],
        scales: {
          x: {
            time: false,
            range: (_, low, high) =>
              high > low ? [low - (high - low) / 100, high + (high - low) / 100] : [Math.max(low - 1e6, 0), low + 1e6],
          },
          y: { range: (_, __, high) => [0, high * 1.1 || 1] },
        },
        axes: [
          {
            ...axis,
            size: 24,
            space: 90,
            values: (_, ticks, __, ___, step) => ticks.map((ns) => format.instant(ns, step)),
          },
          { ...axis, size: 64, values: (_, ticks) => ticks.map(write) },
        ],
        series: [
          { label: "At", value: (_, ns) => (ns === null ? "–" : format.duration(ns)) },
          ...series.map((one) => styleOf(one, write, timesNs.length)),
        ],
        cursor: { y: false, drag: { x: true, y: false, dist: 6 } },
        hooks: { draw: [(drawn) => drawPick(drawn, latest.current.picked)] },
      },
      [timesNs, ...series.map((one) => one.values)],
      holder.current!,
    ));
    own.over.onclick = (event) =>
      latest.current.onPick?.(own.posToIdx(event.clientX - own.over.getBoundingClientRect().left));
    const observer = new ResizeObserver(
      () =>
        own.width !== holder.current?.clientWidth &&
        holder.current &&
        own.setSize({ width: holder.current.clientWidth, height: heightPx }),
    );
    observer.observe(holder.current!);
    return () => {
      observer.disconnect();
      own.destroy();
    };
  }, [JSON.stringify([timesNs, series]), theme]);
  useLayoutEffect(() => plot.current!.redraw(false), [picked]);

  const press = (event: KeyboardEvent) => {
    const by = event.key === "ArrowLeft" ? -1 : event.key === "ArrowRight" ? 1 : 0;
    if (by && picked !== undefined) onPick?.(Math.min(Math.max(picked + by, 0), timesNs.length - 1));
  };
  return (
    <div
      ref={holder}
      class={onPick ? "chart pickable" : "chart"}
      role="figure"
      aria-label={label}
      tabIndex={picked === undefined ? undefined : 0}
      onKeyDown={press}
    />
  );
}
