export { type FormatOptions, formatReports } from './format.js';
export type { CaseResult, ConformanceReport, Failure, WorstElement } from './report.js';
export { type ConformanceOptions, type ConformanceProgress, runConformance } from './run.js';
export type { SelectionOptions } from './selection.js';
