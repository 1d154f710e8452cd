# frozen_string_literal: true

RSpec.describe "the exceptions metric", :programs, :tmpdir do
  # By line and class.
  def raised
    rows = report("--metric", "exceptions", "--group-by", "line,class").scan(/([\d,]+) +\S+% +program.rb:(\d+) +(.+)/)
    rows.to_h { |count, line, name| [[Integer(line), name], Integer(count.delete(","))] }
  end

  it "counts each by its line and class, once however often it is passed on, and keeps no message" do
    answer_of(<<~RUBY)
      class Refused < StandardError; end
      def refuse = raise(Refused, "top" + "secret")
      def pass_on = (refuse rescue raise)
      def wrap = (pass_on rescue raise IOError)
      Pf2c.start(out: "profile.msgpack")
      3.times { wrap rescue nil }
      2.times { Integer("x") rescue nil }
      raise Class.new(StandardError) rescue nil
      Pf2c.stop
    RUBY
    expect(raised).to eq([2, "Refused"] => 3, [4, "IOError"] => 3, [7, "ArgumentError"] => 2,
                         [8, "(anonymous class)"] => 1)
    expect(report).to include("--metric exceptions")
    expect(File.binread("profile.msgpack")).not_to include("topsecret")
  end

  it "thins a storm, and favours neither of two lines that take turns" do
    answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack")
      50_000.times do
        raise IOError rescue nil
        raise KeyError rescue nil
      end
      Pf2c.stop
    RUBY
    counts = raised.values_at([3, "IOError"], [4, "KeyError"])
    expect(counts).to all(be_within(35_000).of(50_000))
    expect(counts.sum).to be_within(5000).of(100_000)
    expect(Integer(report("--metric", "exceptions")[/From ([\d,]+) samples/, 1].delete(","))).to be < 5000
  end

  it "keeps no exception alive, outlasts a full stack, and can be turned off", :any_jit do
    alive, totals = answer_of(<<~RUBY)
      class Refused < StandardError; end
      def dive = begin; dive; rescue SystemStackError; raise Refused; end
      Pf2c.start
      Thread.new { 20.times { raise Refused rescue nil }; dive rescue nil }.join
      GC.start
      alive = ObjectSpace.each_object(Refused).count
      Pf2c.stop
      answer [alive, Pf2c.profile(exceptions: false) { raise Refused rescue nil }.stats[:totals]]
    RUBY
    expect(alive).to be <= 3
    expect(totals).to be_empty
  end
end
