# frozen_string_literal: true

RSpec.describe "the command's queue of signals", :once, :programs, :tmpdir do
  # The sender answers at once, so some signals land just as the queue goes to sleep.
  it "wakes for every signal, whenever it comes" do
    answer = answer_of(<<~RUBY, "-rpf2c/cli/signal_queue")
      reader, writer = IO.pipe
      sender = fork { writer.close; Process.kill("USR1", Process.ppid) while reader.getbyte }
      random = Random.new(1)
      names = Pf2c.const_get(:CLI)::SignalQueue.trapping(%w[USR1]) do |signals|
        came = Array.new(30_000) { writer.syswrite("x") && random.rand(600).times { nil } && signals.pop }
        signals.finish
        came << signals.pop
      end
      writer.close
      Process.wait(sender)
      answer names.tally.to_a
    RUBY
    expect(answer).to eq [["USR1", 30_000], [nil, 1]]
  end
end
