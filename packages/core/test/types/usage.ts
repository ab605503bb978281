import { cpu } from '@tensorloom/backend-cpu';
import { webgpu } from '@tensorloom/backend-webgpu';
import { checkpoint, compile, customGrad, grad, ones, type Tensor, tensor, variable, zeros } from '@tensorloom/core';

const x: Tensor = tensor([[1, 2]])
  .relu()
  .add(1)
  .sum(-1, { keepDims: true });
const top: Tensor = x.topK(1, { largest: false }).indices;
const gradient: Tensor = grad(({ w }: { w: Tensor }) => w.mul(top).sum())({ w: variable(x) }).w;
using compiled = compile((input: Tensor, factor: number) => [input.mul(factor)]);
using result = compiled(gradient, 2)[0];
const product = customGrad((a, b) => ({ value: a.mul(b), backward: (g) => [g.mul(b), g.mul(a)] }));
const clipped = customGrad((a: Tensor, limit: number) => ({ value: a, backward: (g) => g.clamp(-limit, limit) }));
checkpoint((a: Tensor) => clipped(product(a, a), 1))(x).sum();
// A parameter without a type is a tensor.
compile((a, b) => grad(checkpoint((c) => c.mul(b).sum()))(a).add(grad((c) => c.sum())(b)))(x, x).sum();

// @ts-expect-error: no such dtype
zeros([1], { dtype: 'float' });
// @ts-expect-error: no such dtype
result.cast('int64');
// @ts-expect-error: no such option
x.sum(0, { keepdims: true });
// @ts-expect-error: no such value of the option
x.gelu({ approximate: 'fast' });
// @ts-expect-error: no such option
cpu({ threads: 2 });
// @ts-expect-error: only variables change
ones([1]).assign(x);
// @ts-expect-error: a compiled function keeps its parameters
compiled(x, 'twice');
// @ts-expect-error: no such value of the option
webgpu({ limits: 'most' });
