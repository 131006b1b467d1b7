// Questions about the disk. What cannot be reached counts as absent: the call could not reach it either.

import { accessSync, constants, type Dirent } from 'node:fs'
import { attempt } from '../../core/errors.js'
import { disk } from './observed.js'
import { statOf } from './real-path.js'

export const exists = (path: string): boolean => statOf(path) !== undefined
export const isLink = (path: string): boolean => statOf(path)?.isSymbolicLink() ?? false
export const linkText = (path: string): string | undefined =>
  isLink(path) ? attempt(() => disk.readLink(path)) : undefined
export const isFolder = (path: string): boolean => attempt(() => disk.stat(path)?.isDirectory()) ?? false
export const canEnter = (path: string): boolean =>
  isFolder(path) && (attempt(() => accessSync(path, constants.X_OK) ?? true) ?? false)
export const canWrite = (path: string): boolean => attempt(() => accessSync(path, constants.W_OK) ?? true) ?? false
export const realPath = (path: string): string | undefined => attempt(() => disk.realPath(path))
export const entriesIn = (folder: string): Dirent[] => attempt(() => disk.entries(folder)) ?? []

/** The text of a small, regular file. */
export const textIn = (path: string): string | undefined => attempt(() => disk.smallText(path))
