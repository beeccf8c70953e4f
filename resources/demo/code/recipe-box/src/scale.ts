export interface Ingredient {
  name: string;
  amount: number;
  unit: "g" | "ml" | "tsp" | "piece";
}

const STEP = { g: 5, ml: 5, tsp: 0.25, piece: 1 };

export function scale(item: Ingredient, factor: number): Ingredient {
  const step = STEP[item.unit];
  const steps = Math.max(1, Math.round((item.amount * factor) / step));
  return { ...item, amount: steps * step };
}
