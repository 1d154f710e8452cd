# frozen_string_literal: true

RSpec.describe "a forked child whose threads are late to start", :linux, :once, :programs, :tmpdir do
  it "does not take the loader for locked, and so can hook libc" do
    NativePrograms.build("late_threads", "late_threads.so")
    libraries = [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("late_threads.so")]
    bytes = answer_of(<<~RUBY, env: { "LD_PRELOAD" => libraries.join(" ") })
      Process.wait(fork { answer([Pf2c.trace { File.write("text", "four") }.io_bytes]) })
    RUBY
    expect(bytes).to eq [4]
  end
end
