import type { Recipe } from "./recipes";

const fold = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export function search(recipes: Recipe[], query: string): Recipe[] {
  const wanted = fold(query);
  return recipes.filter((recipe) => fold(recipe.title).includes(wanted));
}
