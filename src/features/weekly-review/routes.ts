import { route } from '../../kit/api/route.ts';
import { text } from '../../kit/api/shapes.ts';
import { weeklyReview } from './review.ts';

export const REVIEW_ROUTES = [
  route('GET /executive/equilibrium/weekly-review', {
    summary: 'The review of the last seven days, which is neither written nor sent',
    gives: { date: text, file: text },
    reads: (store) => weeklyReview(store),
  }),
];
