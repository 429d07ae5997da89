import type { JSX, Ref } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

interface ChoiceProps {
  label: string;
  value: string;
  /** Values, each with its text. */
  choices: [string, string][];
  onChange: (value: string) => void;
}

export function Choice({ label, value, choices, onChange }: ChoiceProps): JSX.Element {
  return (
    <label class="choice">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {choices.map(([choice, text]) => (
          <option key={choice} value={choice}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The same, for a few choices that are all in sight. */
export function Switch({ label, value, choices, onChange }: ChoiceProps): JSX.Element {
  return (
    <div class="switch" role="group" aria-label={label}>
      <span>{label}</span>
      {choices.map(([choice, text]) => (
        <button key={choice} aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export const GROUPINGS: [string, string][] = [
  ["type", "Type"],
  ["name", "Node"],
  ["scope", "Scope"],
  ["line", "Line"],
  ["device", "Device"],
];

interface TextProps {
  label: string;
  value?: string;
  hint?: string;
  field?: Ref<HTMLInputElement>;
  /** Called when typing pauses. */
  onChange: (text: string) => void;
  onEnter?: (text: string, withShift: boolean) => void;
}

const PAUSE_MS = 150;

export function TextField({ label, value = "", hint, field, onChange, onEnter }: TextProps): JSX.Element {
  const [text, setText] = useState(value);
  const timer = useRef(0);
  const cancel = () => {
    clearTimeout(timer.current);
    timer.current = 0;
  };
  useEffect(() => void (timer.current || setText(value)), [value]);
  useEffect(() => cancel, []);
  const type = (typed: string) => {
    setText(typed);
    cancel();
    timer.current = setTimeout(() => {
      cancel();
      onChange(typed);
    }, PAUSE_MS);
  };
  const press = (event: JSX.TargetedKeyboardEvent<HTMLInputElement>) => {
    if (event.key !== "Enter" || !onEnter) return;
    cancel();
    onEnter(event.currentTarget.value, event.shiftKey);
  };
  return (
    <input
      ref={field}
      type="search"
      aria-label={label}
      placeholder={label}
      title={hint}
      spellcheck={false}
      value={text}
      onInput={(event) => type(event.currentTarget.value)}
      onKeyDown={press}
    />
  );
}
