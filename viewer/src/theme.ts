import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";
export const ThemeContext = createContext<Theme>("light");

const system = matchMedia("(prefers-color-scheme: dark)");

/** The chosen theme, or else the system's. It is applied at once, since canvases read its colours as they draw. */
export function useTheme(chosen: string | undefined): Theme {
  const [isDark, setDark] = useState(system.matches);
  useEffect(() => {
    system.onchange = () => setDark(system.matches);
  }, []);
  const theme = chosen === "light" || chosen === "dark" ? chosen : isDark ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  return theme;
}
