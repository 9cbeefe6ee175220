// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.24;

// Sound contracts for the simulated samples. They leave out whatever the samples do not need.

contract Token {
    string public symbol = "SIM";
    uint8 public decimals = 18;
    uint256 public totalSupply;
    /// Thousandths of each transfer that are burnt.
    uint256 public immutable FEE;
    mapping(address owner => uint256) public balanceOf;
    mapping(address owner => mapping(address spender => uint256)) public allowance;

    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed owner, address indexed spender, uint256 amount);

    constructor(uint256 supply, uint256 fee) {
        FEE = fee;
        if (supply > 0) _mint(msg.sender, supply);
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        return _move(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        return _move(from, to, amount);
    }

    function _move(address from, address to, uint256 amount) internal virtual returns (bool) {
        uint256 fee = amount * FEE / 1000;
        if (fee > 0) _burn(from, fee);
        balanceOf[from] -= amount - fee;
        balanceOf[to] += amount - fee;
        emit Transfer(from, to, amount - fee);
        return true;
    }

    function _mint(address to, uint256 amount) internal {
        totalSupply += amount;
        balanceOf[to] += amount;
        emit Transfer(address(0), to, amount);
    }

    function _burn(address from, uint256 amount) internal {
        totalSupply -= amount;
        balanceOf[from] -= amount;
        emit Transfer(from, address(0), amount);
    }
}

contract WrappedCoin is Token(0, 0) {
    event Deposit(address indexed owner, uint256 amount);
    event Withdrawal(address indexed owner, uint256 amount);

    function deposit() external payable {
        balanceOf[msg.sender] += msg.value;
        emit Deposit(msg.sender, msg.value);
    }

    function withdraw(uint256 amount) external {
        balanceOf[msg.sender] -= amount;
        pay(msg.sender, amount);
        emit Withdrawal(msg.sender, amount);
    }
}

function pay(address to, uint256 amount) {
    (bool paid,) = to.call{value: amount}("");
    require(paid, "payment failed");
}

/// A constant-product pool. It is paid first, and then asked for the other asset.
contract Pool is Token(0, 0) {
    Token public immutable COIN;
    Token public immutable TOKEN;
    uint256 private coins;
    uint256 private tokens;

    event Sync(uint256 coins, uint256 tokens);

    constructor(Token coin, Token token) {
        (COIN, TOKEN) = (coin, token);
    }

    function getReserves() external view returns (uint256, uint256) {
        return (coins, tokens);
    }

    function mint(address to) external {
        uint256 added = COIN.balanceOf(address(this)) - coins;
        _mint(to, totalSupply == 0 ? added : added * totalSupply / coins);
        _sync();
    }

    function burn(address to) external {
        (uint256 shares, uint256 supply) = (balanceOf[msg.sender], totalSupply);
        _burn(msg.sender, shares);
        COIN.transfer(to, COIN.balanceOf(address(this)) * shares / supply);
        TOKEN.transfer(to, TOKEN.balanceOf(address(this)) * shares / supply);
        _sync();
    }

    function swap(uint256 coinsOut, uint256 tokensOut, address to, bytes calldata) external {
        uint256 product = coins * tokens;
        if (coinsOut > 0) COIN.transfer(to, coinsOut);
        if (tokensOut > 0) TOKEN.transfer(to, tokensOut);
        _sync();
        require(coins * tokens >= product, "underpaid");
    }

    function _sync() private {
        (coins, tokens) = (COIN.balanceOf(address(this)), TOKEN.balanceOf(address(this)));
        emit Sync(coins, tokens);
    }
}

/// Trades the caller's own `amount` with a pool, and returns what `to` gets.
function trade(Pool pool, bool buy, uint256 amount, address to) returns (uint256 out) {
    (uint256 coins, uint256 tokens) = pool.getReserves();
    out = buy ? tokens * amount / (coins + amount) : coins * amount / (tokens + amount);
    out = out * 997 / 1000;
    (buy ? pool.COIN() : pool.TOKEN()).transfer(address(pool), amount);
    pool.swap(buy ? 0 : out, buy ? out : 0, to, "");
}

contract Router {
    receive() external payable {}

    function leave(Pool pool) external {
        (WrappedCoin coin, Token token) = (WrappedCoin(address(pool.COIN())), pool.TOKEN());
        pool.transferFrom(msg.sender, address(this), pool.balanceOf(msg.sender));
        pool.burn(address(this));
        token.transfer(msg.sender, token.balanceOf(address(this)));
        coin.withdraw(coin.balanceOf(address(this)));
        pay(msg.sender, address(this).balance);
    }

    function buy(Pool pool, uint256 least) external payable {
        WrappedCoin(address(pool.COIN())).deposit{value: msg.value}();
        require(trade(pool, true, msg.value, msg.sender) >= least, "price moved");
    }
}

interface IBorrower {
    function onFlashLoan(address initiator, address token, uint256 amount, uint256 fee, bytes calldata data) external;
}

contract FlashLender {
    function flashLoan(IBorrower borrower, Token token, uint256 amount, bytes calldata data) external {
        uint256 held = token.balanceOf(address(this));
        token.transfer(address(borrower), amount);
        borrower.onFlashLoan(msg.sender, address(token), amount, 0, data);
        require(token.balanceOf(address(this)) >= held, "not repaid");
    }
}

contract Arbitrageur {
    function run(Pool cheap, Pool dear, uint256 amount) external {
        uint256 bought = trade(cheap, true, amount, address(this));
        require(trade(dear, false, bought, address(this)) > amount, "no profit");
    }
}

contract Payroll {
    function payAll(Token token, uint160 first, uint160 count, uint256 each) external {
        for (uint160 index = 0; index < count; ++index) {
            token.transferFrom(msg.sender, address(bytes20(keccak256(abi.encode(first + index)))), each);
        }
    }
}

/// Just enough of an NFT to be approved.
contract Collection {
    event ApprovalForAll(address indexed owner, address indexed operator, bool approved);

    function setApprovalForAll(address operator, bool approved) external {
        emit ApprovalForAll(msg.sender, operator, approved);
    }
}
