# frozen_string_literal: true

class StockController < ActionController::Base
  def show
    render plain: Warehouse.stock_of(params[:id].to_i)
  end
end
