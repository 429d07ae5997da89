// Loading, empty and failed states, and notes.
import type { ComponentChildren, JSX } from "preact";

import type { Answer } from "../data/answer";
import type { Pending } from "../data/source";
import { sentence } from "../format";

/** Our messages put commands between backticks. */
export function Prose({ text }: { text: string }): JSX.Element {
  const parts = text.split("`");
  return <>{parts.length % 2 ? parts.map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part)) : text}</>;
}

export const Empty = ({ children }: { children: string }): JSX.Element => (
  <p class="empty">
    <Prose text={children} />
  </p>
);

export function Failure({ message, retry }: { message: string; retry?: () => void }): JSX.Element {
  return (
    <p class="failure" role="alert">
      <Prose text={sentence(message)} />{" "}
      {retry && message.startsWith("the server") && <button onClick={retry}>Try again</button>}
    </p>
  );
}

interface LoadedProps {
  from: Pending;
  waiting?: string;
  children: (answer: Answer) => ComponentChildren;
}

export function Loaded({ from, waiting = "Loading…", children }: LoadedProps): JSX.Element {
  if (from.answer)
    return (
      <div class="loaded" aria-busy={from.stale}>
        {children(from.answer)}
      </div>
    );
  if (from.error && !from.stale) return <Failure message={from.error} retry={from.retry} />;
  return (
    <p class="waiting" role="status" aria-busy="true">
      {waiting}
    </p>
  );
}

/** Warnings about the input are left to the banner. */
export function Notes({ answers }: { answers: (Answer | undefined)[] }): JSX.Element | null {
  const texts = new Set(
    answers
      .flatMap((answer) => answer?.notes ?? [])
      .filter((note) => !note.warning)
      .map((note) => note.text),
  );
  return texts.size ? (
    <ul class="notes">
      {[...texts].map((text) => (
        <li key={text}>
          <Prose text={text} />
        </li>
      ))}
    </ul>
  ) : null;
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}
