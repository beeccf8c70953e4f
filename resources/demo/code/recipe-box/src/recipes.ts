import type { Ingredient } from "./scale";

export interface Recipe {
  title: string;
  serves: number;
  ingredients: Ingredient[];
}
