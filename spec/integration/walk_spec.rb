# frozen_string_literal: true

RSpec.describe "the incremental walk", :programs, :tmpdir do
  it "gives the frames and lines of the plain one, over random stacks" do
    engine = %w[engine/cruby/{stacks,internals} engine/os/{fault_guard,signals,linux} core/base/memory]
    NativePrograms.build("walks", "walks.so", *Dir[*engine.map { "#{Programs::ROOT}/ext/pf2c/#{_1}.c" }])
    reused = answer_of(<<~RUBY)
      require "./walks"
      require #{File.join(Programs::ROOT, "spec/fixtures/random_stacks.rb").dump}
      reused = []
      stacks = RandomStacks.new(Random.new(7)) { reused << compare_walks }
      stacks.step(9) until reused.size > 20_000
      answer reused
    RUBY

    expect(reused.count(nil)).to eq 0
    expect(reused.count { _1 > 10 }).to be > reused.size / 2
    expect(reused.count(0)).to be > 100
  end
end
