import tempfile

from common import dataset, model, tf


class Watcher(tf.train.SessionRunHook):
    """Adds a fetch to some steps, and shows what hooks are given."""

    calls = 0

    def before_run(self, context):
        self.calls += 1
        return tf.train.SessionRunArgs(output if self.calls % 4 == 0 else None)

    def after_run(self, context, values):
        print(values.run_metadata.ByteSize(), values.options.trace_level)


output, loss, train = model(
    *tf.data.make_one_shot_iterator(dataset().repeat(5)).get_next(), tf.train.create_global_step()
)
tf.summary.scalar("loss", loss)
with tempfile.TemporaryDirectory() as folder:
    with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, hooks=[Watcher()], save_summaries_steps=5) as session:
        while not session.should_stop():
            print(session.run([loss, train])[0])
