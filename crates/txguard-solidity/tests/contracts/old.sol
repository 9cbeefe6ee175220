// Solidity 0.4.
pragma solidity ^0.4.11;

contract Registry { function approves() constant returns (bool); }

contract Fund {
    struct Holder { uint balance; }
    mapping(address => Holder) holders;
    mapping(address => bool) greeted;
    uint fee;

    function Fund() { msg.sender.call.value(fee)(); fee = 1; }

    function collect(uint amount) {
        var holder = holders[msg.sender];
        if (holder.balance < amount) throw;
        if (amount > 0 && msg.sender.call.gas(90000).value(amount)()) //~ same-function collect
            holder.balance -= amount;
    }

    function () payable {
        require(!greeted[msg.sender]);
        require(Registry(msg.sender).approves()); //~ same-function fallback
        greeted[msg.sender] = true;
    }
}
