import { expressPlatform } from './apps/express';
import { describeHttpBehaviour } from './behaviours';

describeHttpBehaviour(expressPlatform(require('express4')));
