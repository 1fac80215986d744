export { run } from '../replay';
