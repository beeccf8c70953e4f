import { fetchTides, type Tide } from "./harbour";

const cache = new Map<string, Tide[]>();

export async function forecast(station: string, day: Date): Promise<Tide[]> {
  const date = day.toISOString().slice(0, 10);
  const key = `${station}/${date}`;
  if (!cache.has(key)) {
    cache.set(key, await fetchTides(station, day));
  }
  return cache.get(key)!;
}
